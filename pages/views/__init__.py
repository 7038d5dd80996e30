"""Sections of pages: a tab, a fold or an editor each."""
