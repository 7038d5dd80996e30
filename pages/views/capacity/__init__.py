"""The Capacity page's tabs and folds."""
