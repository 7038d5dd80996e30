"""Scale up: how does the cost curve bend?"""
