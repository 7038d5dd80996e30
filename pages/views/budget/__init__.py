"""The Budget page's tabs and folds."""
