"""Names for the array types that cross the contracts."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

Labels: TypeAlias = NDArray[np.bool_]
"""Rows by labels."""

Matrix: TypeAlias = Any
"""A NumPy array or a SciPy CSR array. Either has `shape[0]` rows, and `matrix[rows]` takes some."""
