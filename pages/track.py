"""Track: when will this run finish, and what will it have cost?"""

from pages.views.track import log, outcome, terms
from pages.widgets import layout

layout.title("When will this run finish, and at what cost?")
report = None
with layout.contained():
    report = terms.report()
    outcome.headline(report)
log.draw()
terms.draw(report)
if report:
    outcome.details(report)
