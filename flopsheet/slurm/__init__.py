"""Slurm's accounting, as both the ledger and the queue read it."""
