"""Budget: will the money last?"""
