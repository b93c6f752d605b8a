"""Builds a sparse matrix row by row, at eight bytes for each value."""

from array import array
from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from noisybench.contracts import InputError, Matrix
from noisybench.toolkit.limits import require_within_limits
from noisybench_datasets.formats.wording import quoted

LARGEST_VALUE = float(np.finfo(np.float32).max)


def number(where: str, text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        raise InputError(f"{where}: {quoted(text)} is not a number.") from None
    if not abs(value) <= LARGEST_VALUE:
        raise InputError(f"{where}: {quoted(text)} is not a finite number that fits in 32 bits.")
    return value


def require_distinct(where: str, indices: Sequence[int]) -> None:
    if len(set(indices)) < len(indices):
        raise InputError(f"{where}: the index {Counter(indices).most_common(1)[0][0]} is given twice.")


class SparseRows:
    def __init__(self) -> None:
        self._columns, self._values, self._ends = array("i"), array("f"), array("q", [0])

    def __len__(self) -> int:
        return len(self._ends) - 1

    def append(self, where: str, columns: list[int], values: list[float]) -> None:
        require_within_limits(where, rows=len(self) + 1)
        self._columns.fromlist(columns)
        self._values.fromlist(values)
        self._ends.append(len(self._columns))

    def span(self) -> range:
        """From the lowest column that is used to the highest."""
        columns = np.asarray(self._columns)
        return range(columns.min(), columns.max() + 1) if columns.size else range(0)

    def matrix(self, columns: range) -> Matrix:
        ends = np.asarray(self._ends, np.int32 if self._ends[-1] < 2**31 else np.int64)
        parts = (np.asarray(self._values), np.asarray(self._columns) - columns.start, ends)
        return sparse.csr_array(parts, shape=(len(self), len(columns)))
