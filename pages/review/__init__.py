"""Review: which requests should be approved?"""
