"""Example studies. Each shows one way in which a comparison can change its answer."""

from flopsheet.compare.parts import Accounting, Curve, CurveView, Goal, Option
from flopsheet.compare.study import Study

_QUALITY, _FINAL, _SEARCH, _LATENCY = "Quality", "Final run (GPU-h)", "Search (GPU-h)", "Serving p95 (ms)"


def _quality_against(resource: str) -> list[Goal]:
    return [Goal(column=_QUALITY, direction="max"), Goal(column=resource, direction="min")]


def _curve(name: str, tokens_per_step: float, seconds_per_step: float, accuracy: list[float]) -> Curve:
    """Return the curve of a 100M-parameter model on one GPU, evaluated at fixed minutes."""
    return Curve.build(
        name=name,
        metric="accuracy (%)",
        x=[minute * 60 / seconds_per_step for minute in (0, 20, 40, 60, 80, 100, 130, 160)],
        y=accuracy,
        tokens_per_step=tokens_per_step,
        flops_per_step=6e8 * tokens_per_step,
        seconds_per_step=seconds_per_step,
        gpus=1,
        price=2,
        search_gpu_hours=10,
        invented=True,
    )


DEFAULT_STUDY = Study.build(
    methods=("A", "B", "C"),
    invented_methods=(True,) * 3,
    columns={_QUALITY: (80, 82, 79), _FINAL: (10, 20, 15), _SEARCH: (5, 100, 0), _LATENCY: (40, 90, 30)},
    goals=_quality_against(_FINAL),
    accounting=Accounting(final=_FINAL, search=_SEARCH),
    curves=(
        _curve("D", 65_536, 0.5, [50, 64, 73, 78.5, 82, 85, 87.5, 89]),
        _curve("E", 131_072, 0.8, [50, 70, 79, 83, 85, 85.8, 86.2, 86.4]),
    ),
    curve_view=CurveView(resource="wall_hours", target=85),
    options=(
        Option(name="Distilled", fixed=500, per_request=0.001, invented=True),
        Option(name="Off the shelf", fixed=100, per_request=0.003, invented=True),
    ),
)
_UV_COLUMNS = {_QUALITY: (83, 84), "Cost": (2, 3), _LATENCY: (60, 40)}
_UV = DEFAULT_STUDY.with_table(("U", "V"), _UV_COLUMNS, (True, True)).edit(goals=_quality_against("Cost"))

FRONTIERS = {
    "Final run": DEFAULT_STUDY,
    "At most 12 hours": DEFAULT_STUDY.with_limits(f"{_FINAL}<=12"),
    "Quality above 81": DEFAULT_STUDY.with_limits(f"{_QUALITY}>81"),
    "With search": DEFAULT_STUDY.edit(accounting=DEFAULT_STUDY.accounting.edit(boundary="search")),
    "Latency": DEFAULT_STUDY.edit(goals=_quality_against(_LATENCY)),
    "At most 50 ms": DEFAULT_STUDY.edit(goals=_quality_against(_LATENCY)).with_limits(f"{_LATENCY}<=50"),
    "U or V: fast": _UV.with_limits(f"{_LATENCY}<=50", "Cost<=4"),
    "U or V: cheap": _UV.with_limits(f"{_LATENCY}<=70", "Cost<=2.5"),
    "Search flips it": DEFAULT_STUDY.with_table(
        ("Tuned", "Plain"), {_QUALITY: (81, 81), _FINAL: (8, 12), _SEARCH: (90, 10)}, (True, True)
    ),
}
