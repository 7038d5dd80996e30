"""The dashboard's pages. They arrange results; the formulas are in costcore."""

import costcore  # noqa: F401 (it keeps the views' old import paths working)
