"""Controls, layout, charts and JavaScript that every page is built from."""
