"""The application: everything that touches a file, a database or a terminal."""
