"""The Capacity page: spot, on-demand, reserved or owned?"""

from typing import Any

import streamlit as st

from costcore import InputError, estimate
from costcore.base.display import duration, listing, plural, usd
from costcore.estimator.energy import energy_of
from costcore.estimator.pricing import on_terms
from costcore.planning.capacity import PRICE_FIELDS, RUN_FIELDS, Capacity, CapacityChoice
from flopsheet.advice.capacity import capacity_steps
from flopsheet.state import examples
from pages.capacity import charts, live
from pages.shared.live_panel import LivePanel, show_time_if_unpriced
from pages.shared.spot_terms import SpotForm, run_value
from pages.shared.team_prices import show_price_change
from pages.sidebar import sidebar
from pages.sidebar.sidebar import Part
from pages.ui import layout, session
from pages.ui.inputs import Form, button

_SHARED_FIELDS = (*PRICE_FIELDS, *RUN_FIELDS)


class JobForm(Form):
    """Edits the job. The other boxes keep their values when it switches between the run and one entered by hand."""

    def set(self, **changes: Any) -> None:
        """Apply the changes, and copy the run's values into the job or out of it."""
        run, before = session.app_state().run, session.app_state().capacity
        after = before.edit(**changes)
        run_values = {
            field: run_value(run, field) for field in _SHARED_FIELDS if run_value(run, field) is not None
        }
        if before.is_the_run and not after.is_the_run:
            after = after.edit(
                **{field: value for field, value in run_values.items() if getattr(after, field) is None}
            )
        elif after.is_the_run and not before.is_the_run:
            after = after.edit(
                **{field: None for field, value in run_values.items() if getattr(after, field) == value}
            )
        session.change(capacity=after)


JOB = JobForm("capacity")


def show_spot() -> None:
    """Draw the tab that compares spot with on-demand."""
    layout.examples("capacity", examples.CAPACITY)
    app_state = session.app_state()
    job = app_state.capacity
    sidebar.show(_sidebar_parts(job))
    if not job.price and show_time_if_unpriced():
        sidebar.show()
        return
    form = SpotForm("capacity") if job.is_the_run else JOB
    try:
        panel = LivePanel(live.spot_view)
    except InputError as error:
        form.text("spot_price" if error.field == "spot_price" else "price", placeholder="Needed", width=185)
        raise
    choice = panel.result
    panel.headline()
    _show_job_note(job, choice)
    if not job.spot_price:
        show_price_change(estimate(on_terms(app_state.run, "spot")))
    panel.chart()
    every, rate_origin = choice.interruption_rate
    quote = choice.spot_quote
    with st.container(horizontal=True):
        form.text("interrupt_every", placeholder=f"{duration(every)}, {rate_origin.kind}", width=185)
        form.text("checkpoint_every", placeholder="The best interval", width=185)
        form.text("spot_price", placeholder=f"{usd(quote.usd_per_gpu_hour)}, {quote.origin.brief}", width=150)
        Form("search").text("deadline", width=150)
    layout.expander(
        "Distribution of finish times",
        lambda: layout.chart(charts.finish_time_chart(choice, app_state.search.deadline, panel.viewport)),
    )
    layout.expander("The job, its checkpoints and hardware failures", lambda: _show_details(choice, form))
    layout.show_calculation(capacity_steps(choice))


def _sidebar_parts(job: Capacity) -> Part:
    parts = Part.ALL
    if job.work:
        parts &= ~(Part.SIZE | Part.SPEED)
    if job.work and job.gpus:
        parts &= ~Part.COUNT
    if job.price and job.spot_price:
        parts &= ~Part.PRICE
    return parts


def _show_job_note(job: Capacity, choice: CapacityChoice) -> None:
    overrides = [
        job.declared(field).label.lower() for field in _SHARED_FIELDS if getattr(job, field) is not None
    ]
    if not job.is_the_run:
        layout.caption(
            f"This job is {duration(choice.work)} of work on {plural(choice.gpus, choice.device)}, not your run. "
            "Choose 'My run' to go back."
        )
    elif overrides:
        with st.container(horizontal=True, vertical_alignment="center"):
            layout.caption(f"Set on this page only: {listing(overrides)}.")
            button(
                "Use the run's values",
                "capacity.reset",
                lambda: session.change(capacity=Capacity()),
                undo_message="Capacity now uses the run's values.",
                type="tertiary",
            )


def _show_details(choice: CapacityChoice, form: Form) -> None:
    quote = choice.on_demand_quote
    with st.container(horizontal=True):
        JOB.text("work", placeholder=duration(choice.work), width=185)
        JOB.text("gpus", placeholder=f"{choice.gpus:,}", width=185)
        form.text("price", placeholder=f"{usd(quote.usd_per_gpu_hour)}, {quote.origin.brief}", width=185)
        for field, hours in zip(
            ("checkpoint_takes", "restart_takes"), choice.checkpoint_times(), strict=True
        ):
            form.text(field, placeholder=f"{duration(hours)} on spot, assumed", width=185)
    JOB.toggle(
        "hardware_failures",
        "Count hardware failures too",
        choice.inputs.counts_failures,
        help="They affect both kinds of capacity, and are more frequent on larger clusters.",
    )


def show_ownership() -> None:
    """Draw the tab that compares reserved and owned GPUs with on-demand."""
    app_state, form = session.app_state(), Form("ownership")
    job, parts = app_state.capacity, Part.TYPE
    if not job.price:
        parts |= Part.PRICE
    if not job.gpus:
        parts |= Part.COUNT
    sidebar.show(parts)
    if not job.price and show_time_if_unpriced():
        return
    if energy_of(app_state.run, 1.0) is None and not app_state.run.card.is_cpu:
        Form("run").text("watts", width=185)
    panel = LivePanel(live.ownership_view)
    choice = panel.result
    panel.headline()
    panel.chart()
    with st.container(horizontal=True, gap="medium", vertical_alignment="bottom"):
        form.slider("share_used", width=300)
        form.texts(
            "discount",
            reserved_price=f"{usd(choice.reserved.always)}, assumed",
            purchase_usd=f"{usd(choice.purchase_usd)}, assumed",
        )
    layout.expander(
        "Lifetime, power and upkeep (assumptions)",
        lambda: form.texts("life_years", "usd_per_kwh", "upkeep_usd", "idle_power"),
    )
    layout.show_calculation(live.ownership_steps(choice))


layout.title("Spot, on-demand, reserved or owned?")
layout.tabs("capacity", {"Spot or on-demand": show_spot, "Reserved or owned": show_ownership})
