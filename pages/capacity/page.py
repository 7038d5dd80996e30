"""Capacity: spot, on-demand, reserved or owned?"""

from pages.capacity import owning, spot
from pages.ui import layout

layout.title("Spot, on-demand, reserved or owned?")
layout.tabs("capacity", {"Spot or on-demand": spot.draw, "Reserved or owned": owning.draw})
