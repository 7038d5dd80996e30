"""What doubling the run's model costs."""

from pages.scenes.scale_up import doubling
from pages.views import stage
from pages.widgets import layout, sidebar
from pages.widgets.inputs import Form


def draw() -> None:
    sidebar.show()
    if stage.time_without_price():
        return
    shown = stage.Stage(doubling)
    shown.headline()
    shown.chart(beside=lambda: Form("scale_up").choice("axes", label_visibility="collapsed"))
    layout.working(shown.found.working)
