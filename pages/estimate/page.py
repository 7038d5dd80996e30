"""Estimate: what will this run cost?"""

from costcore.estimator.steps import LEFT_OUT
from costcore.planning import odds
from flopsheet.state import examples
from pages.estimate import learning, memory, phases, scenarios, tabs
from pages.estimate.live import cost
from pages.shared import live_panel, team_prices
from pages.sidebar import sidebar
from pages.ui import layout, session

layout.title("What will this run cost?")
layout.examples("estimate", examples.ESTIMATE)
sidebar.show()
if live_panel.time_without_price():
    scenarios.beside_pinned(None)
    scenarios.actions(None)
else:
    shown = live_panel.LivePanel(cost)
    result, deadline = shown.found, session.app_state().search.deadline
    shown.headline()
    phases.draw(shown)
    layout.warnings(result.warnings)
    learning.draw(result)
    team_prices.since_saved(result)
    memory.under_warning(result)
    scenarios.beside_pinned(result)
    tabs.draw(result, shown)
    scenarios.actions(result)
    on_time = odds.working(result.likely.wall_hours, deadline, odds.chance_on_time(result.run, deadline))
    layout.show_calculation([*result.working, on_time], LEFT_OUT)
