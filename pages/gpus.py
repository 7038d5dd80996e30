"""GPUs: what does speed cost?"""

from pages.views.gpus import more_gpus, plans
from pages.widgets import layout

layout.title("What does speed cost?")
layout.tabs("gpus", {"More of this GPU": more_gpus.draw, "The cheapest plan": plans.draw})
