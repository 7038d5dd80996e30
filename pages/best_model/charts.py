"""The chart of predicted loss against model size."""

from costcore.base.display import count, number
from costcore.estimator.scenario import Scenario
from costcore.planning.compute_optimal import BestModel, Landmark, landmarks
from flopsheet.advice.best_model import describe_law
from pages.ui.charts import BLUE, GRAY, TEAL, Canvas, Chart, ChartAxis, Viewport

# The curve is shown up to this far above its lowest point, in nats.
_LOSS_SHOWN = 0.35


def loss_by_size_chart(best: BestModel, run: Scenario, viewport: Viewport) -> Chart:
    """Return the loss that the budget buys at each size, with well-known models and the user's run."""
    law, frontier = best.goal.law, best.frontier
    loss = frontier.loss(law)
    shown = loss <= max(loss.min() + _LOSS_SHOWN, best.loss)
    params, tokens, loss = frontier.params[shown], frontier.tokens[shown], loss[shown]
    size = run.total_params
    is_comparable = run.kind.is_pretraining and run.method == "full" and not run.is_sparse
    own = (
        [Landmark("Your run", size, run.total_tokens)] if is_comparable and size and run.total_tokens else []
    )
    models = {model: float(law.loss(model.params, model.tokens)) for model in (*landmarks(), *own)}
    # The axes take in the user's run and the landmarks that are nearest in loss.
    included = [*own, *sorted(landmarks(), key=lambda model: abs(models[model] - best.loss))[:4]]
    x = ChartAxis.around(
        "Model size (parameters)", count, [*params, *(model.params for model in included)], log=True
    )
    y = ChartAxis.around(
        "Predicted loss (nats per token)", number, [*loss, *(models[model] for model in included)], pad=0.2
    )
    canvas = Canvas(x, y, viewport=viewport)
    tooltips = (
        f"{count(n)} parameters on {count(d)} tokens: {nats:.3f}"
        for n, d, nats in zip(params, tokens, loss, strict=True)
    )
    canvas.curve(params, loss, BLUE, hover=tooltips)
    canvas.mark(best.params, best.loss, f"{count(best.params)} on {count(best.tokens)} tokens", "above")
    canvas.label_if_room(params[0], loss[0], "What your budget buys", ["above right", "right"], 4)
    points = [(best.params, best.loss, " ")]  # so that no label covers the chosen model
    for model, nats in models.items():
        if canvas.x.low <= model.params <= canvas.x.high and canvas.y.low <= nats <= canvas.y.high:
            color, symbol = (TEAL, "square") if model in own else (GRAY, "circle")
            canvas.marker(model.params, nats, color, symbol, 9, f"{model.name}, {count(model.tokens)} tokens")
            points.append((model.params, nats, model.name))
    canvas.label_points(points[::-1])
    summary = describe_law(best)
    if not own:
        summary += " Your run is not shown, since the law is for dense pretraining."
    data = {"params": params, "tokens": tokens, "gpus": frontier.gpus[shown], "loss": loss}
    return Chart("best-model", summary, canvas, data)
