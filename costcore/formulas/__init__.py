"""Pure formulas over float64 scalars or arrays. Each cites its source; none reads a file."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
Numbers: TypeAlias = float | NDArray[np.floating[Any]]
