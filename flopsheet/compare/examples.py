"""Invented studies, one for each lesson of a fair comparison."""

from flopsheet.compare.parts import Accounting, Curve, CurveView, Goal, Option
from flopsheet.compare.study import Study

_QUALITY, _FINAL, _SEARCH, _LATENCY = "Quality", "Final run (GPU-h)", "Search (GPU-h)", "Serving p95 (ms)"


def _goals(*less_of: str) -> list[Goal]:
    return [
        Goal(column=_QUALITY, direction="max"),
        *(Goal(column=column, direction="min") for column in less_of),
    ]


def _curve(name: str, tokens: float, seconds: float, search: float, points: dict[float, float]) -> Curve:
    """`points` is accuracy by minute, for a model of 100M parameters on one GPU."""
    return Curve.through(
        {minute * 60 / seconds: accuracy for minute, accuracy in points.items()},
        name=name,
        metric="accuracy (%)",
        tokens_per_step=tokens,
        flops_per_step=6e8 * tokens,
        seconds_per_step=seconds,
        gpus=1,
        price=2,
        search_gpu_hours=search,
        invented=True,
    )


ABC = Study.build(
    methods=("A", "B", "C"),
    invented_methods=(True,) * 3,
    columns={_QUALITY: (80, 82, 79), _FINAL: (10, 20, 15), _SEARCH: (5, 100, 0), _LATENCY: (40, 90, 30)},
    goals=_goals(_FINAL),
    accounting=Accounting(final=_FINAL, search=_SEARCH),
    curves=(
        _curve("D", 65_536, 0.5, 10, {0: 50, 20: 64, 40: 73, 60: 78.5, 80: 82, 100: 85, 130: 87.5, 160: 89}),
        _curve(
            "E", 131_072, 0.8, 10, {0: 50, 20: 70, 40: 79, 60: 83, 80: 85, 100: 85.8, 130: 86.2, 160: 86.4}
        ),
    ),
    curve_view=CurveView(resource="wall_hours", target=85),
    options=(
        Option(name="Distilled", fixed=500, per_request=0.001, invented=True),
        Option(name="Off the shelf", fixed=100, per_request=0.003, invented=True),
    ),
)
_UV_COLUMNS = {_QUALITY: (83, 84), "Cost": (2, 3), _LATENCY: (60, 40)}
_UV = ABC.with_table(("U", "V"), _UV_COLUMNS, (True, True)).edit(goals=_goals("Cost"))

FRONTIERS = {
    "Final run": ABC,
    "At most 12 hours": ABC.with_limits(f"{_FINAL}<=12"),
    "Quality above 81": ABC.with_limits(f"{_QUALITY}>81"),
    "With search": ABC.edit(accounting=ABC.accounting.edit(boundary="search")),
    "Latency": ABC.edit(goals=_goals(_LATENCY)),
    "At most 50 ms": ABC.edit(goals=_goals(_LATENCY)).with_limits(f"{_LATENCY}<=50"),
    "U or V: fast": _UV.with_limits(f"{_LATENCY}<=50", "Cost<=4"),
    "U or V: cheap": _UV.with_limits(f"{_LATENCY}<=70", "Cost<=2.5"),
    "Search flips it": ABC.with_table(
        ("Tuned", "Plain"), {_QUALITY: (81, 81), _FINAL: (8, 12), _SEARCH: (90, 10)}, (True, True)
    ),
}
