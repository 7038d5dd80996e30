"""Lessons and drills, answered by the same code as the pages."""
