"""The Sweep page's tabs and folds."""
