"""Forecasts a run's time and cost from its training log.

`reader` feeds a log's lines to one parser for each of the `formats`. A parser puts the steps on a `timeline`, which
becomes a `summary`. `progress` combines the summary with what the user typed and with the plan. From that come the
`forecast` and the `report`.
"""

from flopsheet.tracking.reader import looks_like_log

__all__ = ["looks_like_log"]
