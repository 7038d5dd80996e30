"""Runs every benchmark, or those named, and prints each ratio beside its target."""

import argparse

from benchmarks import core, datasets, inbox, ledger, logs, nightly, pages, planning, visitors

GROUPS = {
    "sliders": pages.sliders,
    "drag": pages.drag,
    "visit": pages.first_visit,
    "grid": core.grid,
    "layouts": core.layouts,
    "planning": planning.recalculation,
    "start": core.start,
    "visitors": visitors.crowd,
    "memory": visitors.memory,
    "import": ledger.imports,
    "nightly": nightly.sizes,
    "inbox": inbox.opening,
    "logs": logs.reading,
    "datasets": datasets.counting,
    "forecast": logs.early_forecast,
    "growth": core.growth,
}


def main() -> int:
    """Run the chosen groups, and return 1 if any target is missed."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(GROUPS)}")
    chosen = parser.parse_args().groups or list(GROUPS)
    if unknown := set(chosen) - GROUPS.keys():
        parser.error(f"unknown group {', '.join(unknown)}")
    misses = 0
    for group in chosen:
        for ratio in GROUPS[group]():
            print(ratio, flush=True)
            misses += not ratio.holds
    return int(misses > 0)


raise SystemExit(main())
