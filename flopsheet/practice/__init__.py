"""Lessons, drills and a mock interview on estimating training cost by hand."""
