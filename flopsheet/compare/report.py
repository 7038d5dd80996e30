"""A study's report: the claim, the results, the contract and its gaps."""

import re
from contextlib import suppress

from costcore.base import display
from costcore.base.errors import InputError
from flopsheet.compare import curves, lifetime
from flopsheet.compare.frontier import STANDING_HEADER, compare
from flopsheet.compare.parts import Contract
from flopsheet.compare.study import UNTITLED, Study
from flopsheet.files.report import Report, Section

_ROWS = 50
_LATENCY = re.compile(r"(?i)latenc|serv|p9\d|p50|(?<![a-z])ms(?![a-z])")


def gaps(study: Study) -> list[str]:
    """Serving conditions are owed only when something in the comparison depends on them."""
    study = study.own
    used = [goal.column for goal in study.goals] + [limit.column for limit in study.limits]
    serves = bool(study.options) or any(map(_LATENCY.search, used))
    return [
        Contract.declared(term).label
        for term, text in study.contract
        if not text and (serves or term != "serving_conditions")
    ]


def contract_table(study: Study) -> list[tuple[str, str]]:
    """Its first row is the header."""
    terms = ((Contract.declared(term).label, text or "not stated") for term, text in study.contract)
    return [("Term", "As compared"), *terms]


def infeasible_names(study: Study) -> list[str]:
    with suppress(InputError):
        found = compare(study.own)
        return found.names(found.infeasible)
    return []


def study_report(study: Study) -> Report:
    """A part that has no data, or not enough, is left out. So is an example, beside anything of the user's."""
    study, claims, sections = study.own, [], []
    with suppress(InputError):
        found = compare(study)
        claims.append(found.claim)
        rows = [*found.frontier, *found.dominated, *found.infeasible, *found.incomplete]
        table = map(found.standing, rows[:_ROWS])
        notes = [*map(str, found.steps), *found.warnings, *found.other_verdicts, *study.notes]
        more = [f"The first {_ROWS} of {len(rows):,} methods."] if len(rows) > _ROWS else []
        sections.append(Section(f"{study.methods_mark}Methods", more, notes, [STANDING_HEADER, *table]))
    with suppress(InputError):
        race = curves.race(study)
        claims.append(race.sentence)
        crossings = f"The curves cross {display.plural(len(race.crossings), 'time')}."
        sections.append(
            Section("Learning curves", [race.sentence, crossings], race.warnings, [race.header, *race.rows])
        )
    with suppress(InputError):
        life = lifetime.lifetime(study, infeasible_names(study))
        claims.append(life.sentence)
        out = [f"Not feasible: {display.listing(life.excluded)}."] if life.excluded else []
        sections.append(
            Section(
                "Lifetime cost",
                [life.sentence, *out, lifetime.LEFT_OUT],
                [str(step) for step in life.working[:6]],
            )
        )
    missing = gaps(study)
    verdict = (
        f"Not stated: {display.listing(missing, 10)}. The claim is weaker for each." if missing else "None."
    )
    sections += [
        Section("Resource contract", table=contract_table(study)),
        Section("Gaps in the contract", [verdict]),
    ]
    title = study.source if study.source and study.title == UNTITLED else study.title
    return Report(title, claims[0] if claims else "Nothing has been compared yet.", sections)
