"""GPUs: what does speed cost?"""
