"""The GPUs page's tabs and folds."""
