"""Everything that a visitor has entered, on every page."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from costcore.base.documents import Inputs
from costcore.base.inputs import Text
from costcore.catalog.architecture import Architecture
from costcore.estimator.conditions import Conditions
from costcore.estimator.quantities import BUDGET
from costcore.estimator.scenario import Scenario
from costcore.estimator.throughput import check_speed
from costcore.estimator.workloads import WORKLOADS
from costcore.planning.capacity import Capacity
from costcore.planning.compute_optimal import ModelGoal
from costcore.planning.cuts import Halving
from costcore.planning.ownership import Ownership
from costcore.planning.payoff import Payoff
from costcore.planning.scale_up import ScaleUp
from costcore.planning.search import Search
from costcore.planning.sweep import MAX_SWEEPS, SPENT, Axis, Sweep
from flopsheet.advice.hosted import HOSTED_PRICE
from flopsheet.compare.study import Study
from flopsheet.ledger.entries import PROJECT
from flopsheet.plans.templates import template
from flopsheet.queue.settings import Queue
from flopsheet.requests.request import MAX_REQUESTS_RANKED, Request
from flopsheet.state.budget_view import BudgetView
from flopsheet.state.example_runs import default_run
from flopsheet.state.input_modes import WHOLE_RUN_MODES, InputMode, convert_mode, input_mode, with_mode_speed
from flopsheet.state.practice_settings import Practice
from flopsheet.state.saved_runs import SavedRun, after_edit, is_example, save_run
from flopsheet.tracking.inputs import TrackInputs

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


class StageEdit(Inputs):
    """The page on which the plan's open stage is being edited, and the user's own work that it displaces."""

    page: Literal["estimate", "sweep"]
    run: Scenario
    set_aside: dict[InputMode, Scenario]
    other_kinds: tuple[SavedRun, ...] = Field(max_length=len(WORKLOADS))
    sweeps: tuple[Sweep, ...] = Field(min_length=1, max_length=MAX_SWEEPS)


class AppState(Inputs):
    """The inputs of every page. A link stores one of these.

    Links leave out values that equal a default, so changing a default here or in a nested model needs a new format.
    """

    run: Scenario
    set_aside: dict[InputMode, Scenario] = Field(default={})  # the run in its other input modes
    # The runs of the other training types.
    other_kinds: tuple[SavedRun, ...] = Field(default=(), max_length=len(WORKLOADS))
    pinned: Scenario | None = None
    budget: Annotated[float, BUDGET] = 5000.0
    spent: Annotated[float, SPENT] = 0.0
    hosted_price: Annotated[float | None, HOSTED_PRICE] = None
    scale_up: ScaleUp = ScaleUp()
    best_model: ModelGoal = ModelGoal()
    search: Search = Search()
    textbook_curve: bool = False
    cost_axes: Annotated[str, ScaleUp.declared("axes")] = "Log"
    capacity: Capacity = Capacity()
    ownership: Ownership = Ownership()
    sweeps: tuple[Sweep, ...] = Field(default=(FIRST_SWEEP,), min_length=1, max_length=MAX_SWEEPS)
    open_sweep: int = Field(default=0, ge=0)
    halving: Halving = Halving()
    payoff: Payoff = Payoff()  # of the sweeps
    project: Annotated[str | None, PROJECT] = None
    budget_view: BudgetView = BudgetView()
    request: Request | None = None  # the plan
    open_stage: int = Field(default=0, ge=0)
    stage_edit: StageEdit | None = None
    # The id of the submitted request that `request` revises.
    revises: str | None = Field(default=None, pattern=r"^\w{1,40}$")
    other_requests: tuple[Request, ...] = Field(default=(), max_length=MAX_REQUESTS_RANKED)
    track: TrackInputs | None = None
    study: Study | None = None
    queue: Queue = Queue()
    practice: Practice = Practice()
    # The parts that did not fit in the link.
    left_out: tuple[Annotated[str, Text("Part", "", 40)], ...] = Field(default=(), max_length=8)

    def edit(self, /, *, replaces_run: bool = False, **changes: Any) -> Self:
        """Return a changed copy. With `replaces_run`, the open run is first saved under its training type."""
        if changes.keys() & {"request", "open_stage"}:
            changes.setdefault("stage_edit", None)
        if not replaces_run:
            if isinstance(changes.get("run"), Scenario):
                changes["run"] = after_edit(self.run, changes["run"])
            return super().edit(**changes)
        edited = super().edit(**changes)
        saved_runs = save_run(self.other_kinds, self._open_run, SavedRun(run=edited.run))
        return edited.edit(
            set_aside={}, other_kinds=[saved for saved in saved_runs if not is_example(saved.run)]
        )

    def saved_run(self, workload: str) -> SavedRun | None:
        """Return the saved run of a training type, by the type's id."""
        return next((saved for saved in self.other_kinds if saved.run.kind.id == workload), None)

    def with_workload(self, workload: str) -> Self:
        """Return the state switched to another training type: to its saved run, or else to its example."""
        if workload == self.run.kind.id:
            return self
        saved = self.saved_run(workload) or SavedRun(run=default_run(WORKLOADS[workload]))
        incoming = saved.synced_with(self._open_run)
        saved_runs = list(save_run(self.other_kinds, self._open_run, incoming))
        return self.edit(run=incoming.run, set_aside=incoming.set_aside, other_kinds=saved_runs)

    def with_model(self, model: Architecture) -> Self:
        """Return the state with this model. For another kind of model, it first switches to a training type for it."""
        workload = Conditions(model=model).kind
        if not workload.is_image_or_audio:
            kinds = [self.run.kind, *(saved.run.kind for saved in reversed(self.other_kinds))]
            workload = next((kind for kind in kinds if not kind.is_image_or_audio), workload)
        switched = self.with_workload(workload.id)
        if input_mode(switched.run) in WHOLE_RUN_MODES:
            switched = switched.with_converted_run(convert_mode(switched.run, "size", switched.set_aside))
        return switched.edit(run=switched.run.edit(model=model))

    def with_converted_run(self, run: Scenario) -> Self:
        """Return the state with the open run converted to another input mode, and the old version saved."""
        by_mode = {**self.set_aside, input_mode(self.run): self.run}
        by_mode.pop(input_mode(run), None)
        return self.edit(run=run, set_aside=by_mode)

    def with_speed(self, speed: str | float | None) -> Self:
        """Return the state with the speed that the run's input mode asks for. None clears the speed."""
        return self.edit(run=with_mode_speed(self.run, speed, self.set_aside))

    @property
    def plan(self) -> Request:
        """The user's plan, or else the example that the Plan page opens on."""
        return self.request or template()

    def for_live_views(self, uses_plan: bool = False) -> Self:
        """Return the state without the large parts that a live view does not read."""
        unused = dict.fromkeys(("study", "revises", "pinned", "track", "project", "stage_edit"))
        if not uses_plan:
            unused["request"] = None
        return self.model_copy(update={**unused, "other_requests": (), "other_kinds": ()})

    @property
    def _open_run(self) -> SavedRun:
        return SavedRun(run=self.run, set_aside=self.set_aside)

    @property
    def remaining_usd(self) -> float:
        """The monthly budget that is not spent yet, in USD."""
        return max(self.budget - self.spent, 0)

    @field_validator("run", "pinned")
    @classmethod
    def _check_speed(cls, run: Scenario | None) -> Scenario | None:
        if run:
            check_speed(run)
        return run

    @model_validator(mode="after")
    def _clamp_indexes(self) -> Self:
        if self.open_stage:
            self.__dict__["open_stage"] = min(self.open_stage, len(self.plan.stages) - 1)
        self.__dict__["open_sweep"] = min(self.open_sweep, len(self.sweeps) - 1)
        return self


def open_run_changes(run: Scenario) -> dict[str, Any]:
    """Return the changes for `AppState.edit` that open a different run, such as an example or a loaded file."""
    return {"run": run, "replaces_run": True}
