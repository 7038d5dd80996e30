"""GPUs: what does speed cost?"""

from pages.gpus import more_gpus, plans
from pages.ui import layout

layout.title("What does speed cost?")
layout.tabs("gpus", {"More of this GPU": more_gpus.draw, "The cheapest plan": plans.draw})
