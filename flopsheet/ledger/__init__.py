"""The ledger: an SQLite file of spend, allocations and requests, and the balances that follow from them."""
