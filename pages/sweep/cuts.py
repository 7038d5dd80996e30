"""Ways to make the open sweep cheaper."""

from dataclasses import replace
from functools import partial

import streamlit as st

from costcore.base.calculation import Step
from costcore.base.display import percent, plural, precise, usd, usd_exact
from costcore.base.sums import usd_split
from costcore.planning.cuts import cuts_within
from costcore.planning.sweep import PricedSweep
from flopsheet.advice.sweep import count_trials, describe_trim
from flopsheet.files.export import escape_markdown
from pages.ui import layout, session
from pages.ui.inputs import Form, button


def show_saving(form: Form, priced: PricedSweep) -> None:
    """Show what trimming has saved, with a button to undo it."""
    untrimmed = priced.untrimmed
    if priced.runs == untrimmed.runs:
        return
    before, after, saved = usd_split(untrimmed.cost_usd, priced.cost_usd)
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        layout.answer(
            f"Before trimming, {plural(untrimmed.runs, 'run')} cost {before}. "
            f"After, {plural(priced.runs, 'run')} cost {after}. That saves {saved}.",
            key="saving",
        )
        undo = partial(form.set, axes=untrimmed.sweep.axes)
        button("Undo the trim", "untrim", undo, type="tertiary", icon=":material/undo:")


def show_cuts(form: Form, priced: PricedSweep, max_runs: int) -> None:
    """Offer smaller versions of a sweep that is over budget."""
    sweep = priced.sweep
    cuts = cuts_within(sweep, max_runs)
    with st.container(border=True):
        if not cuts:
            advice = "Unlock an axis," if max_runs else f"Not even {count_trials(sweep, 1)} fits:"
            layout.text(
                f"No cut to {sweep.name} fits the budget. "
                f"{advice} shorten the runs, cut another sweep or raise the budget."
            )
            return
        scope = f"of {sweep.name}"
        if sweep.repeats > 1:
            scope = f"in each of the {sweep.repeats:,} sweeps like {sweep.name}"
        layout.text(
            f"The budget covers {count_trials(sweep, max_runs)} {scope}. These cuts keep the most runs:"
        )
        for index, cut in enumerate(cuts):
            button(
                escape_markdown(f"{describe_trim(cut)} ({usd(replace(priced, sweep=cut).cost_usd)})"),
                f"cut.{index}",
                partial(form.set, axes=cut.axes, runs=cut.runs),
                undo_message=f"Cut to {describe_trim(cut)}.",
                icon=":material/content_cut:",
                wrap=True,
            )


def show_halving(priced: PricedSweep) -> None:
    """Show what the sweep would cost with successive halving."""
    halving, runs = session.app_state().halving, priced.sweep.kept_runs
    rungs, full_runs = halving.rungs(runs), halving.full_run_equivalents(runs)
    usd_per_run = priced.cost_usd / runs
    layout.text(
        f"Successive halving would cost about {usd(full_runs * usd_per_run)} instead of {usd(priced.cost_usd)}, and "
        f"train {count_trials(priced.sweep, rungs[-1][0])} to the end. This assumes that early results rank the "
        "runs well, and that runs are stopped on time."
    )
    Form("halving").texts("eta", "cuts")
    schedule = ", then ".join(f"{survivors:,} to {percent(length)}" for survivors, length in rungs)
    layout.caption(f"Runs, and how far they train: {schedule} (assumed: survivors resume from a checkpoint)")
    values = f"{precise(full_runs)} × {usd_exact(usd_per_run)}"
    layout.caption(
        str(Step("Cost", usd_exact(full_runs * usd_per_run), "full-run equivalents × cost of one", values))
    )
