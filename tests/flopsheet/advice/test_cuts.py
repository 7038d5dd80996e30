import itertools
import math

from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from costcore.planning.cuts import Halving, best_cuts
from costcore.planning.sweep import Axis, Sweep, price_sweep
from costcore.planning.sweep_month import SweepMonth


def axes_of(counts, locks=()):
    return tuple(
        Axis(name=f"axis {index}", count=count, locked=index in locks) for index, count in enumerate(counts)
    )


@given(
    st.lists(st.integers(1, 7), min_size=1, max_size=4),
    st.sets(st.integers(0, 3), max_size=2),
    st.integers(0, 300),
)
def test_the_first_cut_keeps_as_many_runs_as_brute_force(counts, locks, max_runs):
    choices = [[count] if index in locks else range(1, count + 1) for index, count in enumerate(counts)]
    sizes = [math.prod(grid) for grid in itertools.product(*choices) if math.prod(grid) <= max_runs]
    max_runs = min(max_runs, math.prod(counts) - 1)
    cuts = best_cuts(axes_of(counts, locks), max_runs)
    assert [math.prod(cut) for cut in cuts[:1]] == sorted(size for size in sizes if size <= max_runs)[-1:]
    assert all(keep in allowed for cut in cuts for keep, allowed in zip(cut, choices, strict=True))


def test_a_trillion_runs_are_counted_and_cut_without_being_listed():
    month = SweepMonth((price_sweep(Sweep(axes=axes_of([1000] * 4), gpu_hours=1, price=1)),), 1e9)
    assert month.runs == 10**12
    assert (
        0.99e9 <= math.prod(best_cuts(month.sweeps[0].sweep.axes, month.affordable_trials(0))[0]) <= 1e9 + 1
    )


def test_successive_halving():
    # 27 runs to a ninth, 9 on to a third, 3 to the end: 3 + 2 + 2 full runs.
    assert [runs for runs, _ in Halving().rungs(27)] == [27, 9, 3]
    assert Halving().full_run_equivalents(27) == approx(7)
