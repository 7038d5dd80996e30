"""Compare: which method wins, and on which resource?"""
