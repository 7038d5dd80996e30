"""Making the open sweep cheaper."""

from dataclasses import replace
from functools import partial

import streamlit as st

from costcore.base import display
from costcore.base.sums import usd_split
from costcore.planning.sweep import SweepMonth
from flopsheet.advice.cuts import cuts_within, successive_halving
from flopsheet.files.export import markdown_text
from pages.sweep.editor import open_form
from pages.ui import layout, session
from pages.ui.inputs import Form, button


def saving(month: SweepMonth) -> None:
    after = month.sweeps[session.app_state().open_sweep]
    before = after.untrimmed
    if after.runs == before.runs:
        return
    was, now, saved = usd_split(before.cost_usd, after.cost_usd)
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        layout.answer(
            f"Before trimming, {display.plural(before.runs, 'run')} cost {was}. "
            f"After, {display.plural(after.runs, 'run')} cost {now}. That saves {saved}.",
            key="saving",
        )
        button(
            "Undo the trim",
            "untrim",
            lambda: open_form().set(axes=before.sweep.axes),
            type="tertiary",
            icon=":material/undo:",
        )


def offers(month: SweepMonth) -> None:
    if month.fits:
        return
    index, form = session.app_state().open_sweep, open_form()
    priced, room = month.sweeps[index], month.affordable_runs(index)
    sweep = priced.sweep
    cuts = cuts_within(sweep, room)
    with st.container(border=True):
        if not cuts:
            why = "Unlock an axis, or" if room else "Not even one run fits:"
            layout.text(
                f"No cut to {sweep.name} fits the month. {why} shorten the runs, cut another sweep or raise the budget."
            )
            return
        which = f"in each of the {sweep.repeats:,} sweeps like" if sweep.repeats > 1 else "of"
        layout.text(
            f"The month has room for {display.plural(room, 'run')} {which} {sweep.name}. These cuts keep the most:"
        )
        for place, cut in enumerate(cuts):
            label = f"{cut.trim_label} ({display.usd(replace(priced, sweep=cut).cost_usd)})"
            button(
                markdown_text(label),
                f"cut.{place}",
                partial(form.set, axes=cut.axes, runs=cut.runs),
                replaces=f"Cut to {cut.trim_label}.",
                icon=":material/content_cut:",
                wrap=True,
            )


def halving(month: SweepMonth) -> None:
    app_state = session.app_state()
    estimate = successive_halving(month.sweeps[app_state.open_sweep], app_state.halving)
    layout.text(estimate.sentence)
    Form("halving").texts("eta", "cuts")
    for step in estimate.working:
        layout.caption(str(step))
