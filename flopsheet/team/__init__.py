"""Who is who: the people who use a ledger, and what each may do."""
