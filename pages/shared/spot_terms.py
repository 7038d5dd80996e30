"""Price and interruption boxes that edit the run, so that every page uses the same values."""

from typing import Any

from costcore import Scenario
from costcore.estimator.pricing import own_price
from costcore.planning.capacity import PRICE_FIELDS
from costcore.planning.price_edits import with_own_price
from pages.ui import session
from pages.ui.inputs import Form


def run_value(run: Scenario, field: str) -> Any:
    """Return what the user entered on the run for one of `Capacity`'s fields, or None."""
    if field in PRICE_FIELDS:
        return own_price(run, PRICE_FIELDS[field])
    return getattr(run, field)


class SpotForm(Form):
    """Edits the run instead of its own model. An override in that model is shown until it is typed over."""

    def text(self, field: str, shown: Any = None, *args: Any, **options: Any) -> None:
        """Draw a box with the override, or else with the run's value."""
        if getattr(self.model, field) is None:
            shown = run_value(session.app_state().run, field)
        super().text(field, shown, *args, **options)

    def set(self, **changes: Any) -> None:
        """Apply the changes to the run, and clear their overrides."""
        run = session.app_state().run
        for field, value in changes.items():
            if value is not None:
                value = self.model.declared(field).read(value)
            if field in PRICE_FIELDS:
                run = with_own_price(run, PRICE_FIELDS[field], value)
            else:
                # An interruption rate typed here describes spot. It does not move the run there.
                run = run.edit(**{field: value}, spot=run.terms == "spot")
        session.change(run=run)
        super().set(**dict.fromkeys(changes))
