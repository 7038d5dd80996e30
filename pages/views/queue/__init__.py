"""The Queue page's tabs and folds."""
