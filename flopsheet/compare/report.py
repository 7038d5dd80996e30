"""A study's report: the claim, the results, and the resource contract with its gaps."""

import re
from contextlib import suppress

from costcore.base import display
from costcore.base.errors import InputError
from flopsheet.compare.curves import compare_curves
from flopsheet.compare.frontier import TABLE_HEADER, compare
from flopsheet.compare.lifetime import CAVEAT, compare_lifetime_costs
from flopsheet.compare.parts import Contract
from flopsheet.compare.study import UNTITLED, Study
from flopsheet.files.report import Report, Section

_MAX_ROWS = 50
_LATENCY = re.compile(r"(?i)latenc|serv|p9\d|p50|(?<![a-z])ms(?![a-z])")


def contract_gaps(study: Study) -> list[str]:
    """Return the labels of the contract's empty terms. Serving conditions count only if serving is compared."""
    study = study.without_examples
    compares_serving = study.options or any(map(_LATENCY.search, study.compared_columns))
    return [
        Contract.declared(term).label
        for term, text in study.contract
        if not text and (compares_serving or term != "serving_conditions")
    ]


def contract_table(study: Study) -> list[tuple[str, str]]:
    """Return a header, and then a row for each term of the contract."""
    terms = ((Contract.declared(term).label, text or "not stated") for term, text in study.contract)
    return [("Term", "Value"), *terms]


def study_report(study: Study) -> Report:
    """Build the report. It omits parts with too little data, and example data if the user has entered any."""
    study, claims, sections = study.without_examples, [], []
    with suppress(InputError):
        methods = compare(study)
        claims.append(methods.claim)
        notes = [*map(str, methods.tradeoffs), *methods.warnings, *study.notes]
        if len(study.methods) > _MAX_ROWS:
            notes.append(f"The table shows the first {_MAX_ROWS} of {len(study.methods):,} methods.")
        table = [TABLE_HEADER, *methods.table(_MAX_ROWS)]
        sections.append(Section(f"{study.example_prefix}Methods", bullets=notes, table=table))
    with suppress(InputError):
        curves = compare_curves(study)
        claims.append(curves.sentence)
        crossings = f"The curves cross {display.plural(len(curves.crossings), 'time')}."
        sections.append(
            Section("Learning curves", [curves.sentence, crossings], curves.warnings, curves.table)
        )
    with suppress(InputError):
        costs = compare_lifetime_costs(study)
        claims.append(costs.sentence)
        paragraphs = [costs.sentence, CAVEAT, *costs.warnings]
        sections.append(Section("Lifetime cost", paragraphs, [str(step) for step in costs.calculation[:6]]))

    gaps = display.listing(contract_gaps(study), 10)
    sections += [
        Section("Resource contract", table=contract_table(study)),
        Section(
            "Gaps in the contract", [f"Not stated: {gaps}. Each gap weakens the claim." if gaps else "None."]
        ),
    ]
    title = study.title
    if title == UNTITLED:
        title = study.source or title
    return Report(title, next(iter(claims), "Nothing has been compared yet."), sections)
