"""The Practice page's tabs and folds."""
