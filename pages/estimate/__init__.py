"""Estimate: what will this run cost?"""
