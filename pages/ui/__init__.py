"""What every page is built from: session state, widgets, layout, charts and the JavaScript."""
