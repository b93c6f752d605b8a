"""Serves rows of word numbers in batches of similar length."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from noisybench.contracts import Array, Feed
from noisybench.toolkit.feeds import plan_on_device, to_device

_LENGTH_JITTER = 0.1
_SMALLEST_INFERENCE_BATCH = 128


class TokenFeed(Feed):
    """Each batch is as wide as its longest row. Tokens stay on the device, and their counts on the host."""

    def __init__(self, tokens: Array, device: torch.device) -> None:
        self.lengths = np.count_nonzero(tokens, axis=1)
        self.tokens = to_device(tokens[:, : self.lengths.max(initial=1)], device)

    def plan(self, rows: Array, batch_size: int, rng: np.random.Generator | None) -> list[Array]:
        if rng is None:
            return super().plan(rows[np.argsort(self.lengths[rows], kind="stable")], batch_size, None)
        # Sorted by exact length, a row would meet the same few others in every epoch.
        rough = self.lengths[rows] * rng.uniform(1 - _LENGTH_JITTER, 1 + _LENGTH_JITTER, len(rows))
        batches = super().plan(rows[np.argsort(rough)], batch_size, None)
        return [batches[index] for index in rng.permutation(len(batches))]

    def inference_batch_size(self, batch_size: int) -> int:
        return max(batch_size, _SMALLEST_INFERENCE_BATCH)

    def batches(self, plan: Sequence[Array], rng: np.random.Generator | None) -> Iterator[Tensor]:
        for host_rows, rows in zip(plan, plan_on_device(plan, self.tokens.device), strict=True):
            yield self.tokens[:, : self.lengths[host_rows].max(initial=1)].index_select(0, rows)
