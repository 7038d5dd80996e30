"""Time against dollars as the run's GPU count grows."""

import streamlit as st

from costcore.base import display
from costcore.estimator.moving import on_gpus
from costcore.planning.tradeoff import Tradeoff, tradeoff
from flopsheet.workspace import examples
from pages.charts.gpus import time_against_cost
from pages.widgets import layout, state
from pages.widgets.inputs import Form, button
from pages.widgets.layout import Figure

RUN = Form("run")


def draw() -> None:
    sheet, result = state.sheet(), state.result()
    textbook = sheet.textbook_curve and sheet.run.speedups is not None
    trade = tradeoff(result, sheet.search.deadline, textbook)
    layout.answer(trade.sentence)
    layout.figures(*_figures(trade))
    layout.warnings(result.warnings)
    layout.chart(time_against_cost(trade), _caption(trade, textbook))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        Form("search").text("deadline", width=150)
        RUN.text("speedups", placeholder="Optional: 8:7.5, 32:28", width=240)
        if sheet.run.speedups:
            Form().toggle(
                "textbook_curve", "Textbook figures", help="Leave out attention, restarts and downtime."
            )
        if trade.on_time and (count := trade.on_time.gpus) != result.gpus:
            button(
                f"Use {display.plural(count, 'GPU')}",
                "use_count",
                lambda: state.change(run=on_gpus(sheet.run, count)),
                icon=":material/check:",
            )
    layout.examples("gpus", examples.GPUS)
    layout.fold("Every count, and the price of each day saved", lambda: _table(trade))
    layout.working(trade.working)


def _caption(trade: Tradeoff, textbook: bool) -> str:
    result = trade.result
    sentences = [
        "Each point is a GPU count.",
        "Textbook figures, from your table."
        if textbook
        else "Likely figures: half of such runs take longer.",
        f"On {display.plural(result.gpus, 'GPU')}, the chance of finishing in {display.duration(trade.deadline_hours)} "
        f"is {display.chance(trade.chance_on_time(trade.current))}.",
    ]
    if result.run.stated_speed:
        sentences.append(
            f"Along this curve your speed is pinned to {display.plural(float(result.job.pinned_gpus), 'GPU')}."
        )
    return " ".join(sentences)


def _figures(trade: Tradeoff) -> list[Figure]:
    now, faster, on_time, useful = trade.current, trade.next_point, trade.on_time, trade.last_useful
    day = faster.usd_per_day_saved(now) if faster else None
    return [
        Figure(
            "Efficiency",
            display.percent(now.efficiency),
            f"Against {display.plural(trade.curve[0].gpus, 'GPU')}",
            "The share of GPU time that is still useful, against the fewest GPUs that hold the model.",
        ),
        Figure(
            "A day saved costs",
            "no gain" if day is None else display.usd(day),
            f"Going to {faster.gpus:,} GPUs" if faster else "At the largest count",
        ),
        Figure(
            "Cheapest on time",
            display.plural(on_time.gpus, "GPU") if on_time else "none",
            _on_time_note(trade),
        ),
        Figure(
            "Mostly wasted beyond",
            display.plural(display.rounded(useful.gpus), "GPU") if useful else "not reached",
            "Efficiency under 50%",
        ),
    ]


def _on_time_note(trade: Tradeoff) -> str:
    within = f"Within {display.duration(trade.deadline_hours)}"
    if trade.on_time:
        return f"{within}: {display.chance(trade.chance_on_time(trade.on_time))} chance"
    return within if trade.can_fit else "No count fits in memory"


def _table(trade: Tradeoff) -> None:
    rows = [
        (
            f"{point.gpus:,} (extrapolated)" if point.extrapolated else f"{point.gpus:,}",
            display.duration(point.wall_hours),
            display.usd(point.cost_usd),
            display.percent(point.efficiency),
            "" if point is trade.curve[0] else "no gain" if price is None else display.usd(price),
        )
        for point, price in zip(trade.curve, trade.day_prices, strict=True)
    ]
    layout.text_table(("GPUs", "Wall time", "Cost", "Efficiency", "A day saved costs"), rows)
