"""The Scale up page's tabs and folds."""
