"""Everything that a visitor has entered, on every page. A link carries one Sheet."""

from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from costcore.base.documents import Inputs
from costcore.base.inputs import Text
from costcore.estimator.job import resolve
from costcore.estimator.quantities import BUDGET
from costcore.estimator.scenario import Scenario
from costcore.estimator.workloads import WORKLOADS
from costcore.planning.capacity import Capacity
from costcore.planning.scale_up import MODEL_BUDGET, ScaleUp
from costcore.planning.search import Search
from costcore.planning.sweep import MAX_SWEEPS, SPENT, Axis, Sweep
from flopsheet.advice.cuts import Halving
from flopsheet.advice.hosted import HOSTED_PRICE
from flopsheet.advice.ownership import Ownership
from flopsheet.compare.study import Study
from flopsheet.ledger.entries import PROJECT
from flopsheet.queue.setup import Queue
from flopsheet.requests.request import MAX_REQUESTS_RANKED, Request
from flopsheet.state.budget_view import BudgetView
from flopsheet.state.left_runs import HISTORY, LeftRun, is_example, kept_after
from flopsheet.state.practice_settings import Practice
from flopsheet.state.ways_in import Way
from flopsheet.tracking.tracked import Tracked

FIRST_SWEEP = Sweep(
    name="Tuning",
    axes=(
        Axis(name="learning rate", count=5),
        Axis(name="regularisation", count=4),
        Axis(name="seed", count=3),
    ),
    gpu_hours=4,
    price=3,
)


class AppState(Inputs):
    """Links leave out values that equal a default, so changing one, here or below, takes a new format."""

    run: Scenario
    set_aside: dict[Way, Scenario] = Field(default={})  # the run as it was left in each other way in
    other_kinds: tuple[LeftRun, ...] = Field(default=(), max_length=len(WORKLOADS))
    pinned: Scenario | None = None
    budget: Annotated[float, BUDGET] = 5000.0
    model_budget: Annotated[float, MODEL_BUDGET] = 5000.0
    spent: Annotated[float, SPENT] = 0.0
    hosted_price: Annotated[float | None, HOSTED_PRICE] = None
    scale_up: ScaleUp = ScaleUp()
    search: Search = Search()
    textbook_curve: bool = False
    cost_axes: Annotated[str, ScaleUp.declared("axes")] = "Log"
    capacity: Capacity = Capacity()
    ownership: Ownership = Ownership()
    sweeps: tuple[Sweep, ...] = Field(default=(FIRST_SWEEP,), min_length=1, max_length=MAX_SWEEPS)
    open_sweep: int = Field(default=0, ge=0)
    halving: Halving = Halving()
    project: Annotated[str | None, PROJECT] = None
    budget_view: BudgetView = BudgetView()
    request: Request | None = None
    revises: str | None = Field(
        default=None, pattern=r"^\w{1,40}$"
    )  # the id that `request` is a new revision of
    other_requests: tuple[Request, ...] = Field(default=(), max_length=MAX_REQUESTS_RANKED)
    track: Tracked | None = None
    study: Study | None = None
    queue: Queue = Queue()
    practice: Practice = Practice()
    left_out: tuple[Annotated[str, Text("Part", "", 40)], ...] = Field(
        default=(), max_length=8
    )  # of its link

    def edit(self, /, *, replaces_run: bool = False, **changes: Any) -> Self:
        """Return a changed copy. With `replaces_run`, the visitor's run is kept as the last of its kind."""
        app_state = super().edit(**changes)
        if not replaces_run:
            return app_state
        kept = kept_after(self.other_kinds, self.open_run, LeftRun(run=app_state.run))
        return app_state.edit(set_aside={}, other_kinds=[left for left in kept if not is_example(left.run)])

    @property
    def open_run(self) -> LeftRun:
        return LeftRun(run=self.run, set_aside=self.set_aside)

    @property
    def left_usd(self) -> float:
        return max(self.budget - self.spent, 0)

    @field_validator("run", "pinned")
    @classmethod
    def _possible_speed(cls, run: Scenario | None) -> Scenario | None:
        if run:
            resolve(run)
        return run

    @model_validator(mode="after")
    def _open_sweep_exists(self) -> Self:
        self.__dict__["open_sweep"] = min(self.open_sweep, len(self.sweeps) - 1)
        return self


def another_run(run: Scenario) -> dict[str, Any]:
    """Return the changes for `AppState.edit` that open a whole other run, such as an example or a file's."""
    return {"run": run, "replaces_run": True}


def with_own_history(changes: dict[str, Any], app_state: AppState) -> dict[str, Any]:
    """An example's changes, with what the sheet's run has learnt. That is the team's, whatever the run."""
    own = {field: getattr(app_state.run, field) for field in HISTORY}
    return {**changes, "run": changes["run"].model_copy(update=own)} if "run" in changes else changes
