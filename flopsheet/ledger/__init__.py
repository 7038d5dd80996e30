"""Real spend against ceilings. The ledger is the only code that keeps state."""
