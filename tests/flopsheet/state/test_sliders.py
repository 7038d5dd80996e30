import pytest

from costcore import InputError
from flopsheet.state.examples import DEFAULT_STATE, SWEEP
from flopsheet.state.fields import read_box
from flopsheet.state.sliders import slider


@pytest.mark.parametrize(
    ("field", "typed", "value"),
    [
        ("attention_overhead", "0.5", 0.005),
        ("attention_overhead", "+5", 0.05),
        ("attention_overhead", "+0.164%", 0.00164),
        ("mfu", "40", 0.4),
        ("mfu", "0.4", 0.4),
        ("mfu", "", None),
    ],
)
def test_a_box_that_shows_a_percentage_reads_one(field, typed, value):
    run = DEFAULT_STATE.run
    assert getattr(run.edit(**{field: read_box(run, field, typed)}), field) == value


def test_a_typed_value_lies_between_the_steps_or_at_an_end():
    params = slider(DEFAULT_STATE, "run.params")
    assert params.position(6.5e9) == params.steps.index(6e9) + 0.5
    assert (params.position(100), params.position(1e13)) == (0, len(params.steps) - 1)


@pytest.mark.parametrize(("typed", "count", "keep"), [("2", 5, 2), ("5", 5, None), ("9", 9, None)])
def test_a_trimmed_axis_changes_its_trim_until_all_values_are_kept(typed, count, keep):
    app_state = DEFAULT_STATE.edit(**SWEEP["Trimmed to 24"])
    axis = slider(app_state, "sweeps.0.axes.0.count").apply(app_state, typed).sweeps[0].axes[0]
    assert (axis.count, axis.keep) == (count, keep)


@pytest.mark.parametrize("key", ["run.seq_len", "sweeps.7.gpu_hours", "sweeps.#.runs", "run.__class__", ""])
def test_only_a_listed_field_of_this_state_has_a_slider(key):
    with pytest.raises(InputError, match="no slider"):
        slider(DEFAULT_STATE, key)
