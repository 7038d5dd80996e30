"""What a visitor plans around a run, with its inputs and its sentences: scaling up, sweeps and capacity."""
