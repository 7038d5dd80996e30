"""Track: when will this run finish, and what will it have cost?"""
