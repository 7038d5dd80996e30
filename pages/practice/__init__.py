"""Practice: can I do this at a whiteboard?"""
