"""Batches that stay sparse, on the CPU."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding_bag

from noisybench.contracts import Array, Matrix

_DENSEST = 0.15
"""Above this share of entries, a dense product is faster."""


class SparseRows(NamedTuple):
    """A matrix in CSR form."""

    starts: Array
    columns: Array
    values: Tensor
    width: int

    def times(self, dense: Tensor) -> Tensor:
        columns, starts = torch.from_numpy(self.columns), torch.from_numpy(self.starts)
        weighted = {"per_sample_weights": self.values, "include_last_offset": True}
        return embedding_bag(columns, dense.detach().contiguous(), starts, mode="sum", **weighted)  # type: ignore[arg-type]

    def transposed(self) -> "SparseRows":
        # NumPy sorts 16-bit numbers by radix.
        order = np.argsort(self.columns.astype(np.min_scalar_type(self.width)), kind="stable")
        starts = np.zeros(self.width + 1, self.starts.dtype)
        np.cumsum(np.bincount(self.columns, minlength=self.width), out=starts[1:])
        rows = np.repeat(np.arange(len(self.starts) - 1, dtype=starts.dtype), np.diff(self.starts))
        return SparseRows(starts, rows[order], torch.from_numpy(self.values.numpy()[order]), len(self.starts) - 1)

    def dense(self) -> Tensor:
        shape = (len(self.starts) - 1, self.width)
        return torch.from_numpy(sparse.csr_array((self.values.numpy(), self.columns, self.starts), shape).toarray())


def is_thin(matrix: Matrix) -> bool:
    return sparse.issparse(matrix) and matrix.format == "csr" and matrix.nnz < _DENSEST * np.prod(matrix.shape)


def sparse_batches(matrix: Matrix, plan: Sequence[Array]) -> Iterator[SparseRows]:
    ordered, row = matrix[np.concatenate(plan)], 0
    values = torch.from_numpy(ordered.data.astype(np.float32, copy=False))
    for rows in plan:
        starts = ordered.indptr[row : row + len(rows) + 1]
        entries = slice(starts[0], starts[-1])
        yield SparseRows(starts - starts[0], ordered.indices[entries], values[entries], matrix.shape[1])
        row += len(rows)
