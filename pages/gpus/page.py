"""The GPUs page: what does speed cost?"""

from collections.abc import Iterator
from functools import partial
from itertools import compress

import streamlit as st

from costcore import estimate
from costcore.base.calculation import Step
from costcore.base.display import chance, duration, percent, plural, precise, rate, usd, usd_exact
from costcore.estimator.cautions import MOSTLY_WASTED, Caution
from costcore.estimator.moving import on_gpus
from costcore.estimator.records import YOUR_PRICE
from costcore.planning.cheapest import left_out
from costcore.planning.generation import generation_wait
from costcore.planning.search import VENDORS, Search
from costcore.planning.setups import Setup, Setups
from costcore.planning.tradeoff import Tradeoff
from flopsheet.advice.generation import wait_steps
from flopsheet.advice.planning import (
    chance_step,
    describe_losses,
    reason_left_out,
    setup_label,
    setup_remarks,
)
from flopsheet.prices.price_list import PriceList
from flopsheet.state import examples
from pages.gpus import live
from pages.gpus.charts import format_day_price
from pages.gpus.layout_tab import show_layout
from pages.shared import price_lists
from pages.shared.live_panel import LivePanel, show_time_if_unpriced
from pages.shared.spot_terms import SpotForm
from pages.sidebar import sidebar
from pages.sidebar.sidebar import Part
from pages.ui import layout, session
from pages.ui.inputs import Form, button

SEARCH = Form("search")
_SETUPS_SHOWN = 3


def show_tradeoff() -> None:
    """Draw the tab of time against cost on the run's GPU type."""
    layout.examples("gpus", examples.GPUS)
    sidebar.show()
    if show_time_if_unpriced():
        return
    run = session.app_state().run
    if run.is_only_timed and not run.card.is_cpu:
        # The view below raises an error that asks for these.
        Form("run").text("speedups", placeholder="Such as 8:7.5, 32:28", width=240)
    panel = LivePanel(live.tradeoff_view)
    trade, result = panel.result, panel.result.result
    panel.headline()
    cautions, steps = dict(result.cautions), list(_tradeoff_steps(trade))
    wait = generation_wait(result)
    if wait:
        # The note under the headline already explains the waste.
        cautions.pop(Caution.MOSTLY_WASTED, None)
        steps = wait_steps(wait) + steps
    layout.warnings(cautions.values())
    panel.chart()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        SEARCH.text("deadline", width=120)
        SEARCH.text("confidence", width=120)
        Form("run").text("speedups", placeholder="Optional: 8:7.5, 32:28", width=240)
        if result.run.speedups:
            Form().toggle(
                "textbook_curve", "Textbook values", help="Leave out attention, restarts and downtime."
            )
        if trade.on_time and trade.on_time.gpus != result.gpus:
            gpus = trade.on_time.gpus
            button(
                f"Use {plural(gpus, 'GPU')}",
                "use_count",
                lambda: session.change(run=on_gpus(session.app_state().run, gpus)),
                undo_message=f"Your run is now on {plural(gpus, 'GPU')}.",
                icon=":material/check:",
            )
    layout.expander("Every count, and the price of each day saved", lambda: _show_counts(trade))
    layout.show_calculation(steps)


def _tradeoff_steps(trade: Tradeoff) -> Iterator[Step]:
    current, first, faster = trade.current, trade.cheapest, trade.next_point
    yield Step(
        f"Efficiency on {current.gpus:,}",
        percent(current.efficiency),
        f"cost on {first.gpus:,} / cost on {current.gpus:,}",
        f"{usd_exact(first.cost_usd)} / {usd_exact(current.cost_usd)}",
        f"GPUs count as mostly wasted below {percent(MOSTLY_WASTED)}",
    )
    if faster and trade.next_day_usd is not None:
        yield Step(
            f"A day saved, going to {faster.gpus:,}",
            usd_exact(trade.next_day_usd),
            "extra cost / days saved",
            f"({usd_exact(faster.cost_usd)} − {usd_exact(current.cost_usd)}) / "
            f"({precise(current.wall_hours / 24)} − {precise(faster.wall_hours / 24)})",
        )
    yield chance_step(trade.result.likely.wall_hours, trade.deadline_hours, current.chance_on_time)
    yield from trade.result.working


def _show_counts(trade: Tradeoff) -> None:
    rows, slower = [], None
    for point in sorted({*trade.curve, trade.on_time or trade.current}, key=lambda point: point.gpus):
        name, day_price = f"{point.gpus:,}", ""
        applies = (point == trade.current, point == trade.on_time, point.extrapolated)
        if any(applies):
            name += f" ({', '.join(compress(('now', 'recommended', 'extrapolated'), applies))})"
        if slower:
            day_price = format_day_price(point.usd_per_day_saved(slower))
        rows.append(
            (name, duration(point.wall_hours), usd(point.cost_usd), percent(point.efficiency), day_price)
        )
        if point in trade.curve:
            slower = point
    layout.text_table(("GPUs", "Wall time", "Cost", "Efficiency", "A day saved costs"), rows)


def show_search() -> None:
    """Draw the tab that searches GPU types, counts and capacities."""
    app_state = session.app_state()
    # The search chooses the count. The run's own count only matters as the one that a speed was measured on.
    sidebar.show(Part.ALL if app_state.run.stated_speed else ~Part.COUNT)
    with layout.show_errors_in_place():
        _show_results(LivePanel(live.cheapest_view))
    layout.expander("Providers, prices and limits", lambda: _show_limits(app_state.search))


def _show_results(panel: LivePanel[Setups]) -> None:
    panel.headline()
    setups, best = panel.result, panel.result.best
    with st.container(horizontal=True, vertical_alignment="bottom"):
        SEARCH.text("deadline", width=150)
        SEARCH.text("confidence", width=150)
        SEARCH.choice("capacity", {"any": "Either", "on-demand": "On-demand", "spot": "Spot"})
    if best is None:
        return
    panel.chart()
    shown, others = [], []
    for rank, setup in enumerate(setups.ranked or [best]):
        # Always show the run's own GPU, which the user can surely get, and the other kind of capacity.
        is_own_gpu = setup.gpu == setups.resolved.run.gpu and setup.capacity == "on_demand"
        if rank < _SETUPS_SHOWN or is_own_gpu or setup is setups.alternative:
            shown.append(setup)
        else:
            others.append(setup)
    _show_setups(shown, 0)
    if others:
        layout.expander("The other setups", lambda: _show_setups(others, len(shown)))
    cheaper = left_out(setups)
    if cheaper:
        layout.heading("Cheaper, but not recommended")
        rows = [
            (setup_label(setup), usd(setup.cost_usd), reason_left_out(setups, setup)) for setup in cheaper
        ]
        layout.text_table(("Setup", "Likely cost", "Why not"), rows)
    on_time = chance_step(best.wall_hours, setups.search.deadline, best.on_time_probability)
    layout.show_calculation([on_time, *estimate(best.run).working])


def _show_setups(setups: list[Setup], first_index: int) -> None:
    run = session.app_state().run
    for index, setup in enumerate(setups, first_index):
        price = f"{rate(setup.usd_per_gpu_hour)} ({setup.price_origin})"
        if setup.price_origin != YOUR_PRICE:
            price += f"; lowest offer {setup.cheapest_offer}"
        losses, is_in_use = " ".join(describe_losses(setup, run)), setup.is_in_use_by(run)
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            with st.container(gap="xxsmall"):
                layout.answer(
                    f"{setup_label(setup)}: {usd(setup.cost_usd)}, {duration(setup.wall_hours)}, "
                    f"{chance(setup.on_time_probability)} on time",
                    key=f"setup-{index}",
                )
                layout.caption("; ".join([price, *setup_remarks(setup)]) + ".")
                if losses:
                    layout.caption(f"If you apply it: {losses}")
            button(
                "In use" if is_in_use else "Apply",
                f"apply.{index}",
                partial(session.change, run=setup.run),
                undo_message=f"Your run is now on {setup_label(setup)}. {losses}".strip(),
                disabled=is_in_use,
                icon=":material/check:",
            )


def _use_price_list(price_list: PriceList, file_name: str) -> None:
    SEARCH.set(own_offers=price_list.offers, providers=())
    session.notify(" ".join([f"Loaded {file_name}.", *price_list.notes]))


def _show_limits(search: Search) -> None:
    SEARCH.multiselect("providers", "Providers", search.known_providers, placeholder="All")
    SEARCH.multiselect("vendors", "Vendors", VENDORS, placeholder="All")
    with st.container(horizontal=True):
        SEARCH.text("max_gpus", width=185)
        SpotForm("search").text("interrupt_every", placeholder="Assumed for each setup", width=185)
    SEARCH.toggle("only_this_gpu", "Only the run's GPU type")
    price_lists.upload(
        "Your own price list, with columns gpu, on_demand_usd, spot_usd and provider",
        "price_list",
        _use_price_list,
    )
    if search.own_offers:
        layout.caption(f"Searching your list of {plural(len(search.own_offers), 'offer')}.")
        button(
            "Back to the catalog's prices",
            "catalog_prices",
            lambda: SEARCH.set(own_offers=(), providers=()),
            "Removed your price list.",
        )


layout.title("What does speed cost?")
layout.tabs(
    "gpus",
    {"More of this GPU": show_tradeoff, "Cheapest setup": show_search, "Layout": show_layout},
    renamed={"The cheapest plan": "Cheapest setup"},
)
