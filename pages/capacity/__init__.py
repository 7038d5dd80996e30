"""Capacity: spot, on-demand, reserved or owned?"""
