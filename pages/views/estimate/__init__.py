"""The Estimate page's tabs and folds."""
