"""Feeds for plain matrices."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from noisybench.contracts import Array, Feed, Matrix

_VALUES_PER_INFERENCE_BATCH = 1 << 19


def to_device(array: Array, device: torch.device) -> Tensor:
    """Send an array without making the host wait for the GPU."""
    tensor = torch.from_numpy(np.require(array, requirements=["C", "W"]))
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def plan_on_device(plan: Sequence[Array], device: torch.device) -> Sequence[Tensor]:
    """An epoch's row numbers, in one transfer."""
    return to_device(np.concatenate(plan).astype(np.int64), device).split([len(rows) for rows in plan])


def _inference_batch_size(width: int, batch_size: int) -> int:
    return max(batch_size, min(1024, _VALUES_PER_INFERENCE_BATCH // max(width, 1)))


class DenseFeed(Feed):
    """The whole matrix stays on the device."""

    def __init__(self, matrix: Array | Tensor, device: torch.device) -> None:
        self.matrix = matrix.to(device) if isinstance(matrix, Tensor) else to_device(matrix, device)

    def inference_batch_size(self, batch_size: int) -> int:
        return _inference_batch_size(self.matrix.shape[1:].numel(), batch_size)

    def batches(self, plan: Sequence[Array], rng: np.random.Generator | None) -> Iterator[Tensor]:
        for rows in plan_on_device(plan, self.matrix.device):
            yield self.matrix.index_select(0, rows)


class SparseFeed(Feed):
    """The matrix stays sparse, on the device; only the batch at hand is dense."""

    def __init__(self, matrix: Matrix, device: torch.device) -> None:
        matrix = matrix.tocsr()
        matrix.sum_duplicates()
        self.width = matrix.shape[1]
        self.host_lengths = np.diff(matrix.indptr)
        self.starts = to_device(matrix.indptr.astype(np.int64), device)
        self.columns = to_device(matrix.indices, device)
        self.values = to_device(matrix.data.astype(np.float32, copy=False), device)

    def inference_batch_size(self, batch_size: int) -> int:
        return _inference_batch_size(self.width, batch_size)

    def batches(self, plan: Sequence[Array], rng: np.random.Generator | None) -> Iterator[Tensor]:
        for host_rows, rows in zip(plan, plan_on_device(plan, self.values.device), strict=True):
            # The host supplies the count, or repeat_interleave would wait for the GPU to learn it.
            count = int(self.host_lengths[host_rows].sum())
            lengths = self.starts[rows + 1] - self.starts[rows]
            owner = torch.repeat_interleave(lengths, output_size=count)
            shift = self.starts[rows] - (lengths.cumsum(0) - lengths)
            entries = torch.arange(count, device=rows.device) + shift[owner]
            batch = self.values.new_zeros(len(rows), self.width)
            yield batch.index_put_((owner, self.columns[entries]), self.values[entries])


def matrix_feed(matrix: Matrix | Tensor, device: torch.device) -> Feed:
    return DenseFeed(matrix, device) if isinstance(matrix, np.ndarray | Tensor) else SparseFeed(matrix, device)
