"""Where the canvas puts labels."""

import pytest

from pages.ui.charts import Canvas, ChartAxis


def empty_canvas():
    return Canvas(ChartAxis("x", str, 0, 100), ChartAxis("y", str, 0, 100))


def position_of(canvas, text):
    labels = canvas.all_traces()[-1]
    return labels["textposition"][labels["text"].index(text)]


@pytest.mark.parametrize(("budget", "position"), [(54, "bottom center"), (80, "top center")])
def test_a_label_moves_off_a_horizontal_line_that_would_cross_it(budget, position):
    canvas = empty_canvas()
    canvas.horizontal(budget)
    canvas.label_if_room(50, 50, "Straight line", ["above", "below"])
    assert position_of(canvas, "Straight line") == position


@pytest.mark.parametrize(("deadline", "position"), [(45, "middle right"), (10, "middle left")])
def test_a_label_moves_off_a_vertical_line_that_would_cross_it(deadline, position):
    canvas = empty_canvas()
    canvas.vertical(deadline)
    canvas.label_if_room(50, 50, "Now: 64 GPUs", ["left", "right"])
    assert position_of(canvas, "Now: 64 GPUs") == position


def test_a_reference_line_keeps_its_own_label_on_the_side_that_was_asked_for():
    canvas = empty_canvas()
    canvas.horizontal(50, "Budget", side="above right")
    canvas.vertical(50, "Deadline", side="below left")
    assert (position_of(canvas, "Budget"), position_of(canvas, "Deadline")) == ("top right", "bottom left")
