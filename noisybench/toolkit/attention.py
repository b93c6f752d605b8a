"""Label-wise attention: each label weighs a text's tokens in its own way.

Shapes: B rows, T tokens, D numbers in a token's state, L labels.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from noisybench.contracts.network import Network
from noisybench.toolkit.recurrent import TextReader

VALUES_PER_CHUNK = 1 << 25


def attend(queries: Tensor, states: Tensor, padding: Tensor) -> Tensor:
    """Σ_t softmax_t(query·state_t)·state_t, as [B, L, D], for queries [L, D] or, row by row, [B, L, D]."""
    scores = (states @ queries.mT).masked_fill(padding[:, :, None], -math.inf)
    return scores.softmax(dim=1).mT @ states


class SharedHead(nn.Module):
    """One hidden layer and one output, the same for every label: [B, L, D] to [B, L]."""

    def __init__(self, width: int, hidden: int, output_bias: bool) -> None:
        super().__init__()
        self.hidden = nn.Sequential(nn.Linear(width, hidden), nn.ReLU())
        self.output = nn.Linear(hidden, 1, bias=output_bias)
        nn.init.xavier_uniform_(self.output.weight)

    def forward(self, attended: Tensor) -> Tensor:
        return self.output(self.hidden(attended)).squeeze(-1)


class LabelAttention(Network):
    """iLaCo's network. Its features are the attended states, [B, L, D]."""

    head: SharedHead

    def __init__(self, reader: TextReader, labels: int, head_size: int) -> None:
        super().__init__()
        self.reader, self.feature_size, self.head_size = reader, reader.width, head_size
        self.queries = nn.Parameter(nn.init.xavier_uniform_(torch.empty(labels, reader.width)))
        self.head = self.new_head()

    def new_head(self) -> SharedHead:
        return SharedHead(self.feature_size, self.head_size, output_bias=False)

    def features(self, inputs: Tensor) -> Tensor:
        return self._in_chunks(attend, *self.reader(inputs))

    def forward(self, inputs: Tensor) -> Tensor:
        return self.logits(*self.reader(inputs))

    def logits(self, states: Tensor, padding: Tensor) -> Tensor:
        """From the reader's output, without ever holding the features of all labels."""
        return self._in_chunks(lambda *arguments: self.head(attend(*arguments)), states, padding)

    def _in_chunks(self, function: Callable[..., Tensor], states: Tensor, padding: Tensor) -> Tensor:
        rows, steps, width = states.shape
        chunks = self.queries.split(max(1, VALUES_PER_CHUNK // (rows * (steps + width + self.head_size))))
        if len(chunks) == 1:
            return function(self.queries, states, padding)
        # Chunks alone would not help in training, where each is kept for the backward pass: they are computed again.
        return torch.cat([checkpoint(function, chunk, states, padding, use_reentrant=False) for chunk in chunks], dim=1)
