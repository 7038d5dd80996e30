"""Boxes that stand on one page and edit the run, so that every page has the same prices and interruptions."""

from collections.abc import Callable
from typing import Any

from costcore import Scenario
from costcore.catalog.offers import Terms
from costcore.estimator.pricing import own_price
from costcore.planning.capacity import RUN_FIELDS
from costcore.planning.price_edits import with_own_price
from pages.ui import session
from pages.ui.inputs import Form

_PRICES: dict[str, Terms] = {"price": "on_demand", "spot_price": "spot"}


class SpotForm(Form):
    """A figure that this part of the sheet holds for itself, as in an older link, shows until it is typed over."""

    def text(
        self, field: str, shown: Any = None, apply: Callable[[Any], object] | None = None, **options: Any
    ) -> None:
        held = getattr(self.model, field)
        super().text(field, _of(session.app_state().run, field) if held is None else held, apply, **options)

    def set(self, **changes: Any) -> None:
        run = session.app_state().run
        for field, typed in changes.items():
            run = _with(run, field, None if typed is None else self.model.declared(field).read(typed))
        session.change(run=run)
        super().set(**dict.fromkeys(changes))


def _of(run: Scenario, field: str) -> Any:
    return own_price(run, _PRICES[field]) if field in _PRICES else getattr(run, field)


def _with(run: Scenario, field: str, value: Any) -> Scenario:
    if field in _PRICES:
        return with_own_price(run, _PRICES[field], value)
    # A rate typed here says what spot would be like, and not that the run is on it.
    return run.edit(**{field: value}, spot=run.terms == "spot")


class JobForm(Form):
    """The boxes that make Capacity's job the run, or one typed by hand. The others keep what they show."""

    def set(self, **changes: Any) -> None:
        run, before = session.app_state().run, session.app_state().capacity
        after = before.edit(**changes)
        runs = {field: value for field in (*_PRICES, *RUN_FIELDS) if (value := _of(run, field)) is not None}
        if before.is_the_run and not after.is_the_run:
            after = after.edit(**{field: runs[field] for field in runs if getattr(after, field) is None})
        elif after.is_the_run and not before.is_the_run:
            after = after.edit(**{field: None for field in runs if getattr(after, field) == runs[field]})
        session.change(capacity=after)
