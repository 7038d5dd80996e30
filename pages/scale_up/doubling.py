"""What doubling the run's model costs."""

from pages.scale_up.live import doubling
from pages.shared import live_panel
from pages.sidebar import sidebar
from pages.ui import layout
from pages.ui.inputs import Form


def draw() -> None:
    sidebar.show()
    if live_panel.time_without_price():
        return
    shown = live_panel.LivePanel(doubling)
    shown.headline()
    shown.chart(beside=lambda: Form("scale_up").choice("axes", label_visibility="collapsed"))
    layout.show_calculation(shown.found.working)
