"""The cheapest GPU type, count and capacity for the deadline."""

from functools import partial

import streamlit as st

from costcore.base import display
from costcore.estimator.records import YOUR_PRICE
from costcore.planning.plans import Plan, Plans
from costcore.planning.search import VENDORS, Search
from flopsheet.prices.price_list import PriceList
from pages.gpus.live_plans import cheapest
from pages.shared import price_lists
from pages.shared.live_panel import LivePanel
from pages.shared.spot_terms import SpotForm
from pages.sidebar import sidebar
from pages.sidebar.sidebar import Part
from pages.ui import layout, session
from pages.ui.inputs import Form, button

SEARCH = Form("search")
_PLANS_OFFERED = 3


def draw() -> None:
    app_state = session.app_state()
    # The search chooses the count, which matters only as the place where a speed holds.
    sidebar.show(Part.ALL if app_state.run.stated_speed else ~Part.COUNT)
    with layout.contained():
        _results(LivePanel(cheapest))
    layout.expander("Providers, prices and limits", lambda: _limits(app_state.search))


def _results(stage: LivePanel[Plans]) -> None:
    stage.headline()
    found = stage.found
    best, plans = found.lead, found.in_order_shown
    with st.container(horizontal=True, vertical_alignment="bottom"):
        SEARCH.text("deadline", width=150)
        SEARCH.text("confidence", width=150)
        SEARCH.choice("capacity", {"any": "Either", "on-demand": "On-demand", "spot": "Spot"})
    if best is None:
        return
    stage.chart()
    # The run's own GPU is always in view: the user can surely get it. So is the cheapest, named above.
    own = next(
        (plan for plan in plans if plan.gpu == session.app_state().run.gpu and plan.capacity == "on_demand"),
        None,
    )
    shown = [
        plan
        for place, plan in enumerate(plans)
        if place < _PLANS_OFFERED or plan is own or plan is found.plans[0]
    ] or [best]
    _offers(shown, 0)
    if others := [plan for plan in plans if not any(plan is each for each in shown)]:
        layout.expander("The other plans", lambda: _offers(others, len(shown)))
    layout.show_calculation(best.working(found.search))


def _offers(plans: list[Plan], first_place: int) -> None:
    for place, plan in enumerate(plans, first_place):
        _offer(place, plan)


def _offer(place: int, plan: Plan) -> None:
    run = session.app_state().run
    facts = [f"{display.rate(plan.usd_per_gpu_hour)} ({plan.price_origin})"]
    if plan.price_origin != YOUR_PRICE:
        facts.append(f"lowest offer {plan.cheapest_offer}")
    facts += plan.remarks
    replaced = plan.replaces(run)
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        with st.container(gap="xxsmall"):
            layout.answer(
                f"{plan.label}: {display.usd(plan.cost_usd)}, {display.duration(plan.wall_hours)}, "
                f"{display.chance(plan.on_time_probability)} on time",
                key=f"plan-{place}",
            )
            layout.caption("; ".join(facts) + ".")
            if replaced:
                layout.caption(" ".join(["If you apply it:", *replaced]))
        applied = plan.is_in_use_by(run)
        button(
            "In use" if applied else "Apply",
            f"apply.{place}",
            partial(session.change, run=plan.run),
            replaces=" ".join([f"Your run is now on {plan.label}.", *replaced]),
            disabled=applied,
            icon=":material/check:",
        )


def _limits(search: Search) -> None:
    def take(listed: PriceList, name: str) -> None:
        SEARCH.set(own_offers=listed.offers, providers=())
        session.notify(" ".join([f"Loaded {name}.", *listed.notes]))

    SEARCH.several("providers", "Providers", search.known_providers, placeholder="All of them")
    SEARCH.several("vendors", "Makers", VENDORS, placeholder="All of them")
    with st.container(horizontal=True):
        SEARCH.text("max_gpus", width=185)
        SpotForm("search").text("interrupt_every", placeholder="Assumed for each plan", width=185)
    SEARCH.toggle("only_this_gpu", "Only the run's GPU type")
    price_lists.upload(
        "Your own price list, with columns gpu, on_demand_usd, spot_usd and provider", "price_list", take
    )
    if search.own_offers:
        layout.caption(f"Searching your list of {display.plural(len(search.own_offers), 'offer')}.")
        button(
            "Back to the catalog's prices",
            "catalog_prices",
            lambda: SEARCH.set(own_offers=(), providers=()),
            "Your price list is dropped.",
        )
