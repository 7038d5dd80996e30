"""Read the job records that Slurm's sacct exports, for the ledger and the queue simulator."""
