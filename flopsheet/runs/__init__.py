"""Files that describe a run or its prices."""
