"""Time against dollars as the run's GPU count grows."""

from dataclasses import replace

from costcore import estimate
from costcore.base import display
from costcore.planning.tradeoff import Tradeoff, tradeoff
from flopsheet.advice.generation import about_waiting, waiting_of
from flopsheet.state.app_state import AppState
from pages.gpus.charts import day_price, time_against_cost
from pages.ui.charts.live import LiveChart, Viewport
from pages.ui.live_view import LiveView
from pages.ui.markup import Figure


def more_gpus(app_state: AppState) -> LiveView[Tradeoff]:
    textbook = app_state.textbook_curve and app_state.run.speedups is not None
    trade = tradeoff(estimate(app_state.run), app_state.search.deadline, textbook)
    waiting = waiting_of(trade.result)

    def chart(viewport: Viewport) -> LiveChart:
        drawn = time_against_cost(trade, viewport, waiting)
        return replace(drawn, summary=f"{drawn.summary} {_caption(trade, textbook)}")

    sentence = f"By the textbook, {trade.sentence}" if textbook else trade.sentence
    return LiveView(trade, sentence, _figures(trade, textbook), chart, about_waiting(trade.result, waiting))


def _caption(trade: Tradeoff, textbook: bool) -> str:
    result = trade.result
    sentences = [
        "Textbook figures, from your table."
        if textbook
        else "Likely figures: half of such runs take longer.",
        f"On {display.plural(result.gpus, 'GPU')}, the chance of finishing in {display.duration(trade.deadline_hours)} "
        f"is {display.chance(trade.chance_on_time(trade.current))}.",
    ]
    if result.job.pace and any(point.efficiency > 1.01 for point in trade.curve):
        sentences.append("The fewest GPUs are not the cheapest, since they recompute activations to fit.")
    if result.run.stated_speed:
        sentences.append(
            f"Along this curve your speed is pinned to {display.plural(float(result.job.pinned_gpus), 'GPU')}."
        )
    return " ".join(sentences)


def _figures(trade: Tradeoff, textbook: bool) -> list[Figure]:
    now, faster, on_time, useful = trade.current, trade.next_point, trade.on_time, trade.last_useful
    return [
        Figure(
            "Efficiency",
            display.percent(now.efficiency),
            f"Against {display.plural(trade.curve[0].gpus, 'GPU')}",
            "The share of GPU time that is still useful, against the fewest GPUs that hold the model.",
        ),
        Figure(
            "A day saved costs",
            day_price(trade.next_day_usd),
            f"Going to {faster.gpus:,} GPUs" if faster else "At the largest count",
        ),
        Figure(
            "Cheapest on time",
            display.plural(on_time.gpus, "GPU") if on_time else "none",
            _on_time_note(trade, textbook),
        ),
        Figure(
            "Mostly wasted beyond",
            display.plural(display.rounded(useful.gpus), "GPU") if useful else "not reached",
            "Efficiency under 50%",
        ),
    ]


def _on_time_note(trade: Tradeoff, textbook: bool) -> str:
    within = f"Within {display.duration(trade.deadline_hours)}"
    if trade.on_time:
        chance = display.chance(trade.chance_on_time(trade.on_time))
        return f"{'With overheads' if textbook else within}: {chance} chance"
    return within if trade.can_fit else "No count fits in memory"
