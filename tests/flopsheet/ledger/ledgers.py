"""Small files, and ways to put them into a ledger and to read it."""

from functools import lru_cache

from flopsheet.ledger.calendar import Month
from flopsheet.ledger.funds import Funds
from flopsheet.ledger.readers import read_usage
from flopsheet.ledger.readers.answers import Answers, build_batch

SACCT = "JobID|Cluster|User|Account|State|Submit|Start|End|ElapsedRaw|AllocTRES|JobName"
# Many tests import one file several times. Like the Import tab, parse it only once.
_read_usage = lru_cache(maxsize=64)(read_usage)


def batch(text, name="usage.csv", **answers):
    return build_batch(_read_usage(text, name), Answers.build(**{"price": 1, **answers}))


def load(ledger, text, name="usage.csv", **answers):
    """Import a file, and check that its preview matches the result."""
    read = batch(text, name, **answers)
    shown = ledger.preview(read)
    result = ledger.import_batch(read)
    assert result.reconciliation == shown.reconciliation
    for month, _, after_usd in shown.reconciliation.months:
        assert sum(total.cost_usd for total in ledger.totals("day", month)) == after_usd
    return result


def spent(ledger):
    """Return the USD spent by project, and check that the totals agree with the entries."""
    totals, entries = {}, {}
    for total in ledger.totals("outcome"):
        totals[total.project] = totals.get(total.project, 0) + float(total.cost_usd)
    for stored in ledger.entries(None, limit=-1):
        if stored.entry.kind == "actual":
            entries[stored.entry.project] = entries.get(stored.entry.project, 0) + stored.entry.cost_usd
    assert totals == entries
    return totals


def total(ledger):
    return sum(spent(ledger).values())


def job(number, hours, state="COMPLETED", cluster="c1", user="ana", day=2, hour=10):
    """One GPU, so at $1 it costs its hours."""
    start = f"2026-03-{day:02}T{hour:02}:07:00"
    end = "Unknown" if state == "RUNNING" else f"2026-03-{day:02}T{hour + hours:02}:07:00"
    return (
        f"{number}|{cluster}|{user}|llm|{state}|{start}|{start}|{end}|{hours * 3600}|gres/gpu=1,node=1|train"
    )


def sacct(*jobs, without=()):
    rows = [row.split("|") for row in (SACCT, *jobs)]
    kept = [place for place, name in enumerate(rows[0]) if name not in without]
    return "".join("|".join(row[place] for place in kept) + "\n" for row in rows)


def focus(*charges, account="111"):
    """Each charge is a day of March, a resource and dollars."""
    header = "BilledCost,BillingCurrency,BillingPeriodStart,BillingPeriodEnd,ChargePeriodStart,ProviderName,"
    rows = [
        f"{usd},USD,2026-03-01T00:00:00Z,2026-04-01T00:00:00Z,2026-03-{day:02}T00:00:00Z,Cloud,{account},lab,{resource}\n"
        for day, resource, usd in charges
    ]
    return "".join([header, "SubAccountId,SubAccountName,ResourceId\n", *rows])


def explorer(*dollars, first_day=1, service="EC2"):
    rows = [f"2026-03-{day:02},{usd},{usd}\n" for day, usd in enumerate(dollars, first_day)]
    return "".join(
        [f"Service,{service}($),Total costs($)\nService total,{sum(dollars)},{sum(dollars)}\n", *rows]
    )


def balance(ledger, project="llm", month=None):
    """Return a project's dollar balance, by default for the ledger's current month."""
    month = month or Month.of(ledger.today())
    return Funds.of(ledger, since=month).month_balance(month, project)


def ceilings(ledger, month):
    """Return the projects' dollar ceilings in a month."""
    balances = Funds.of(ledger, since=month).project_balances(month)
    return {project: balance.limit for project, balance in balances.items() if balance.limit is not None}


def add_matched_plan(ledger, entry, actual_usd):
    """Add a closed plan that cost `actual_usd`, like one that was matched before plans became requests."""
    plan = ledger.entry(ledger.add(entry.edit(kind="planned")))
    with ledger.writing() as connection:
        writer = ledger.request_writer(connection)
        writer.update(plan.plan_request, matched_usd=actual_usd)
        writer.set_status(plan.plan_request, "closed")
