"""Queue: when will my job start on a shared cluster?"""
