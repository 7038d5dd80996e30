"""The parts of Track."""
