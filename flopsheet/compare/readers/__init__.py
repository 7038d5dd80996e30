"""Tables of methods and learning curves, as trackers export them."""
