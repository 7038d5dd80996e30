"""The forecast, and what can be done with it."""

from functools import partial

import streamlit as st

from costcore import InputError, estimate
from costcore.base import display
from costcore.base.example_data import INVENTED
from flopsheet.advice.unpriced import has_price
from flopsheet.requests.tickets import Status
from flopsheet.state.tracking import with_logged_speed
from flopsheet.tracking.report import TrackReport
from pages.track import terms
from pages.track.charts import spend_and_forecast
from pages.ui import backend, layout, session
from pages.ui.inputs import button
from pages.ui.layout import Figure


def headline(report: TrackReport) -> None:
    progress, timing, forecast = report.progress, report.timing, report.forecast
    seconds, rate, plan = progress.seconds_per_step, progress.tokens_per_second, progress.plan
    layout.answer((INVENTED if progress.log.is_invented else "") + report.sentence)
    estimated = f"Estimate: {display.usd(plan.estimate_usd)}" if plan.estimate_usd else ""
    layout.figures(
        Figure(
            "Time to come",
            display.duration(timing.remaining) if timing else "unknown",
            f"After {display.duration(timing.so_far)} so far" if timing else "",
            "From the log's last step.",
        ),
        Figure(
            "Likely cost",
            display.usd(forecast.cost.likely) if forecast else "unknown",
            estimated or (forecast.cost_range if forecast else ""),
            "Of the whole run, with what it has spent.",
        ),
        Figure(
            "Spent so far",
            display.usd(priced.usd(priced.timing.so_far)) if (priced := report.priced) else "unknown",
            f"At {report.position}" if progress.log.steps_done else "",
            "The log's time × GPUs × price. The bill also holds start-up.",
        ),
        Figure(
            "Step time",
            f"{display.number(seconds.value)} s" if seconds else "unknown",
            f"{display.count(rate)} tokens per second" if rate else "",
            "The median of recent steps, without warm-up. Tokens are over all GPUs.",
        ),
    )
    layout.warnings(report.warnings)


def details(report: TrackReport) -> None:
    if report.forecast:
        layout.chart(spend_and_forecast(report.forecast))
    sources = (f"{step.name}: {step.result} ({step.source})." for step in report.inputs[1:])
    layout.caption(" ".join([report.read_as, *report.notes, *sources]))
    if not report.progress.log.is_invented:
        _use_speed(report)
        with layout.contained():
            _attaching(report)


def _use_speed(report: TrackReport) -> None:
    progress = report.progress
    if not (progress.seconds_per_step or progress.log.tokens_per_gpu_second):
        return

    def use() -> None:
        session.use(with_logged_speed(session.app_state(), terms.report().progress).app_state)
        layout.turn_to("estimate")

    run, done = None, "Your run now has the log's speed."
    try:
        taken = with_logged_speed(session.app_state(), progress)
        run = taken.app_state.run
        told = f"On Estimate, then: {estimate(run).sentence}" if has_price(run) else ""
        if taken.replaces_the_run:
            whose = "The request's run" if progress.tracked.request else "Your run on Estimate"
            told = f"{whose} cannot take this speed, so the log's own run would open instead. {told}"
            done = "The log's own run has replaced yours."
        elif taken.opens_the_request:
            told = f"It opens the run of {progress.plan.source} at this speed. {told}"
            done = f"The run of {progress.plan.source} is open, at the log's speed."
    except InputError as error:
        told = str(error)
    with st.container(horizontal=True, vertical_alignment="center"):
        button(
            "Use this speed",
            "track.use",
            use,
            replaces=done,
            icon=":material/speed:",
            disabled=run is None,
        )
        layout.caption(told)


def _attaching(report: TrackReport) -> None:
    request, store = report.progress.tracked.request, backend.request_store()
    if request is None or report.outlook is None:
        return
    ticket = store.ticket(request)
    may = ticket.status is Status.APPROVED and store.has_a_part_in(ticket)
    told = ticket.forecast and f"Attached now: {ticket.forecast}"
    if not may:
        told = (
            f"{ticket.sentence} Only its sender or a lead attaches a forecast, and only while it is approved."
        )
    with st.container(horizontal=True, vertical_alignment="center"):
        button(
            "Attach to the request",
            "track.attach",
            partial(_attach, request),
            promise=request,
            icon=":material/attach_file:",
            disabled=not may,
        )
        layout.caption(told or "It then shows in the lead's inbox, and in 'flopsheet ledger check'.")


def _attach(request: str) -> None:
    """The figures are worked out anew, since a click may arrive with the typing that it ended."""
    if outlook := terms.report().outlook:
        session.notify(backend.request_store().attach(request, outlook).forecast)
