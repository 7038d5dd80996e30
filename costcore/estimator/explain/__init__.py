"""The steps of "Show calculation", written from a finished bill of one run."""
