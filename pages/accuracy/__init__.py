"""Accuracy: how far off is the estimate?"""
