"""The Accuracy page's tabs."""
