"""Layers that backbones share."""

import numpy as np
import torch
from torch import Tensor, nn

from noisybench.contracts import Array


class Dropout(nn.Dropout):
    """Dropout whose CPU mask takes four 16-bit draws from each random word.

    torch draws one number per element, which costs a small network up to a third of its time.
    """

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and input.is_cpu and 0 < self.p < 1):
            return super().forward(input)
        # Seeded from torch's generator, so that torch.manual_seed still decides the mask.
        bits = np.random.SFC64(int(torch.randint(2**62, ())))
        draws = bits.random_raw((input.numel() + 3) // 4).view(np.uint16)[: input.numel()]
        dropped = min(round(self.p * 65536), 65535)
        mask = np.multiply(draws >= dropped, np.float32(65536 / (65536 - dropped)))
        return input * torch.from_numpy(mask).view(input.shape).to(input.dtype)


def prior_head(features: int, label_prior: Array) -> nn.Linear:
    """A linear head that starts at each label's frequency, so no epoch is spent learning it."""
    head = nn.Linear(features, len(label_prior))
    with torch.no_grad():
        head.bias.copy_(torch.as_tensor(label_prior).logit())
    return head
