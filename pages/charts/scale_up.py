"""The compute-optimal view's chart. The exponent plot is SVG, in widgets/exponent."""

from costcore.base import display
from flopsheet.advice.optimal import BestModel
from pages.charts.axes import ChartAxis
from pages.charts.base import BLUE, Canvas, Chart, hover


def loss_by_size(best: BestModel) -> Chart:
    params, tokens, loss = best.same_compute()
    canvas = Canvas(
        ChartAxis.around("Model size (parameters)", display.count, params, log=True, pad=0.02),
        ChartAxis.around("Predicted loss (nats per token)", display.number, loss, pad=0.2),
    )
    texts = [
        f"{display.count(n)} parameters on {display.count(d)} tokens: {value:.3f}"
        for n, d, value in zip(params, tokens, loss, strict=True)
    ]
    canvas.line(params, loss, BLUE, **hover(texts))
    canvas.mark(
        best.params,
        best.loss,
        f"{display.count(best.params)} on {display.count(best.tokens)} tokens",
        "below",
    )
    canvas.label(params[0], loss[0], "Too small<br>to learn it all", "above right", 2)
    canvas.label(params[-1], loss[-1], "Too few<br>tokens", "above left", 2)
    summary = "Predicted loss of models that all take the same compute."
    return Chart("best-model", summary, canvas.figure(), {"params": params, "tokens": tokens, "loss": loss})
