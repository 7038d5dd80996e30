"""The Review page's tabs and folds."""
