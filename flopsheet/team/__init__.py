"""Access control: who is using a ledger, and what they may do."""
