"""What a visitor has entered in the dashboard, and the links that store it."""
