"""The Compare page's tabs and folds."""
