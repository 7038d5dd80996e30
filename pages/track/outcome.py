"""Shows the forecast, and the buttons that use it."""

import streamlit as st

from costcore import InputError, estimate
from costcore.base import display
from costcore.base.example_data import EXAMPLE_PREFIX
from flopsheet.advice.unpriced import has_price
from flopsheet.requests.sent_requests import Status
from flopsheet.state.tracking import apply_logged_speed
from flopsheet.tracking.progress import Progress
from flopsheet.tracking.report import TrackReport
from pages.track.charts import build_spend_chart
from pages.track.inputs import current_progress
from pages.ui import backend, layout, session
from pages.ui.inputs import button
from pages.ui.layout import Metric


def show_headline(report: TrackReport) -> None:
    """Show the answer, the four main values and any warnings."""
    progress, forecast = report.progress, report.forecast
    remaining = cost = spent = step_time = "unknown"
    time_so_far = cost_detail = position = rate = ""
    if forecast.has_end:
        remaining = display.duration(forecast.remaining_hours)
        time_so_far = f"After {display.duration(forecast.so_far.wall_hours)} so far"
    if forecast.is_complete:
        cost, cost_detail = display.usd(forecast.likely.cost_usd), forecast.cost_range
    if progress.plan.estimate_usd:
        cost_detail = f"Estimate: {display.usd(progress.plan.estimate_usd)}"
    if forecast.has_cost:
        spent, position = display.usd(forecast.so_far.cost_usd), f"At {report.position}"
    if progress.step_seconds:
        step_time = f"{display.number(progress.step_seconds)} s"
    if progress.tokens_per_second:
        rate = f"{display.count(progress.tokens_per_second)} tokens per second"

    layout.answer((EXAMPLE_PREFIX if report.log.is_invented else "") + report.sentence)
    layout.metrics(
        Metric("Time remaining", remaining, time_so_far, "Counted from the log's last step."),
        Metric("Likely cost", cost, cost_detail, "For the whole run, including what it has spent."),
        Metric(
            "Spent so far", spent, position, "The cost of the log's time. The bill also includes start-up."
        ),
        Metric(
            "Step time",
            step_time,
            rate,
            "The median of recent steps, without warm-up. Tokens are over all GPUs.",
        ),
    )
    layout.warnings(report.warnings)


def show_details(report: TrackReport) -> None:
    """Show the chart, the notes and the buttons."""
    progress = report.progress
    if report.forecast.is_complete:
        layout.chart(build_spend_chart(report.forecast))
    sources = (f"{step.name}: {step.result} ({step.source})." for step in report.inputs[1:])
    layout.caption(" ".join([report.format_note, *report.notes, *sources]))
    if report.log.is_invented:
        return
    if progress.step_seconds or report.log.tokens_per_gpu_second:
        _show_speed_button(progress)
    if progress.tracked.request and report.outlook:
        with layout.show_errors_in_place():
            _show_attach_button(progress.tracked.request)


def _show_speed_button(progress: Progress) -> None:
    def use_speed() -> None:
        """Apply the speed from the latest inputs, since a click can arrive together with an edit."""
        app_state, _ = apply_logged_speed(session.app_state(), current_progress())
        session.use(app_state)
        layout.request_page("estimate")

    caption, confirmation, is_possible = "", "Your run now uses the log's speed.", False
    try:
        app_state, is_replaced = apply_logged_speed(session.app_state(), progress)
        target = f"The run in {progress.plan.run_source}" if progress.tracked.request else "Your run"
        if is_replaced:
            caption = f"{target} cannot use this speed, so a run built from the log will open instead. "
            confirmation = "A run built from the log has replaced yours."
        elif progress.tracked.request:
            caption = f"{target} will open with this speed. "
            confirmation = f"{target} is open, with the log's speed."
        if app_state.run.pilot_share:
            caption += (
                f"The log is taken as a pilot on {display.percent(app_state.run.pilot_share)} of the data. "
            )
        is_possible = True
        if has_price(app_state.run):
            caption += f"Estimate will then say: {estimate(app_state.run).sentence}"
    except InputError as error:
        caption = str(error)
    with st.container(horizontal=True, vertical_alignment="center"):
        button(
            "Use this speed",
            "track.use",
            use_speed,
            confirmation,
            icon=":material/speed:",
            disabled=not is_possible,
        )
        layout.caption(caption)


def _show_attach_button(request_id: str) -> None:
    def attach() -> None:
        """Attach the forecast from the latest inputs, since a click can arrive together with an edit."""
        outlook = TrackReport(current_progress()).outlook
        if outlook:
            session.notify(backend.request_store().attach(request_id, outlook).forecast)

    store = backend.request_store()
    request = store.get(request_id)
    is_allowed = request.status is Status.APPROVED and store.is_sender_or_lead(request)
    caption = "The forecast then shows in the lead's inbox, and in 'flopsheet ledger check'."
    if not is_allowed:
        caption = f"{request.sentence} Only its sender or a lead can attach a forecast, and only while it is approved."
    elif request.forecast:
        caption = f"Attached now: {request.forecast}"
    with st.container(horizontal=True, vertical_alignment="center"):
        button(
            "Attach to the request",
            "track.attach",
            attach,
            effect=request_id,
            icon=":material/attach_file:",
            disabled=not is_allowed,
        )
        layout.caption(caption)
