"""The live view of the Best model page."""

from functools import partial

from costcore.base.display import count, number, rate
from costcore.planning.compute_optimal import BestModel, best_model
from flopsheet.advice.best_model import describe_best, describe_odds
from flopsheet.state.app_state import AppState
from pages.best_model.charts import loss_by_size_chart
from pages.ui.live_view import LiveView
from pages.ui.markup import Metric


def best_model_view(app_state: AppState) -> LiveView[BestModel]:
    """Return the view of the best model for the budget and the deadline."""
    goal, search, run = app_state.best_model, app_state.search, app_state.run
    best = best_model(goal, goal.limits(search), None if run.learn == "off" else run.past_runs)
    result = best.result
    metrics = [
        Metric("Parameters", count(best.params), "Dense, trained in full"),
        Metric("Tokens", count(best.tokens), f"{number(best.tokens / best.params)} per parameter"),
        Metric("GPUs", f"{result.gpus:,}", f"{result.run.card.name} at {rate(result.usd_per_gpu_hour)}"),
        Metric(
            "Predicted loss",
            f"{best.loss:.3f} nats",
            "Per token",
            "Cross-entropy in pretraining. Lower is better.",
        ),
    ]
    return LiveView(
        best, describe_best(best), metrics, partial(loss_by_size_chart, best, run), describe_odds(best)
    )
