"""Should this request be approved? Findings, a right-sized request, a ranking and a memo."""
