"""The Scale up page."""
