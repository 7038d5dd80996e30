"""The dashboard's pages. They arrange results; the formulas are in costcore."""
