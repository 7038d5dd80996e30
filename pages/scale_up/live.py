"""How cost grows: from a pilot, from the run, and for a budget."""

from functools import partial

from costcore import estimate
from costcore.base import display
from costcore.planning.scale_up import Forecast, forecast
from flopsheet.advice.bends import Bends
from flopsheet.advice.optimal import BestModel, best_model
from flopsheet.state.app_state import AppState
from pages.scale_up.charts import loss_by_size, power_law
from pages.shared.cost_curves import cost_curves
from pages.ui.live_view import LiveView
from pages.ui.markup import Figure


def from_a_pilot(app_state: AppState) -> LiveView[Forecast]:
    ahead = forecast(app_state.scale_up, app_state.budget)
    cost, guess, gap = ahead.amounts_shown
    figures = [
        Figure(
            "Scaled cost", cost, f"At {display.times(ahead.plan.scale)} the pilot", "Pilot cost × scale^k."
        ),
        Figure("Straight-line guess", guess, "If k were 1", "Pilot cost × scale."),
        Figure("Gap", display.signed(gap), "Against the straight line"),
        Figure("Budget used", ahead.budget_used, f"Of {display.usd(ahead.budget_usd)} a month"),
    ]
    return LiveView(ahead, ahead.sentence, figures, partial(power_law, ahead))


def doubling(app_state: AppState) -> LiveView[Bends]:
    result = estimate(app_state.run)
    bends = Bends(result)
    fixed, growing = bends.doubled_usd
    figures = [
        Figure("This run", display.usd(result.likely.cost_usd), f"On {result.hardware}"),
        Figure(
            "Twice the model",
            display.usd(fixed),
            f"{bends.times_the_run(fixed)}, on the same {bends.data_name}",
        ),
        Figure(
            f"Twice the {bends.data_name} too",
            display.usd(growing),
            f"{bends.times_the_run(growing)} this run",
            "A larger model needs more data to repay its size, so in practice both grow."
            if result.run.kind.is_pretraining
            else "After pretraining, the task sets the data more than the model's size does.",
        ),
    ]
    return LiveView(
        bends,
        bends.sentence,
        figures,
        partial(cost_curves, bends, app_state.scale_up.axes == "Log"),
        bends.why,
    )


def budget_buys(app_state: AppState) -> LiveView[BestModel]:
    best = best_model(app_state.run, app_state.model_budget, app_state.scale_up.loss_law)
    figures = [
        Figure("Parameters", display.count(best.params), "Dense, trained in full"),
        Figure(
            "Tokens", display.count(best.tokens), f"{display.number(best.tokens_per_parameter)} per parameter"
        ),
        Figure(
            "Predicted loss",
            f"{best.loss:.3g} nats",
            "Per token",
            "Cross-entropy in pretraining. Lower is better.",
        ),
        Figure(
            "Wall time",
            display.duration(best.priced.likely.wall_hours),
            f"On {display.plural(best.priced.gpus, 'GPU')}",
        ),
    ]
    kind, sentence, note = app_state.run.kind, best.sentence, ""
    if not kind.is_pretraining:
        sentence = f"In pretraining, {sentence}"
        note = f"No law gives the best size for {kind.name}. Of your run, only the GPUs and their price are used here."
    return LiveView(best, sentence, figures, partial(loss_by_size, best), note)
