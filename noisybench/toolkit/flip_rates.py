"""What follows from per-label flip rates: ρ₊ = P(observed 0 | true 1) and ρ₋ = P(observed 1 | true 0).

Shapes: N rows, L labels. Logits and targets are [N, L], and rates [L].
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from noisybench.contracts import Rates, Trainer


class Channel(NamedTuple):
    """Rates on the device, for use in a loss."""

    missing: Tensor
    spurious: Tensor

    @classmethod
    def of(cls, rates: Rates, trainer: Trainer) -> "Channel":
        return cls(trainer.tensor(rates.missing), trainer.tensor(rates.spurious))

    def observed_probability(self, logits: Tensor) -> Tensor:
        """P(observed 1) = (1 − ρ₊)·p + ρ₋·(1 − p)."""
        return torch.lerp(self.spurious, 1 - self.missing, logits.sigmoid())

    def posterior(self, logits: Tensor, targets: Tensor) -> Tensor:
        """P(true 1 | observed), by Bayes' rule on the logit: a rate of 0 then gives exactly 0 or 1."""
        if_set = (1 - self.missing).log() - self.spurious.log()
        if_unset = self.missing.log() - (1 - self.spurious).log()
        return (logits + torch.where(targets.bool(), if_set, if_unset)).sigmoid()


def invertible(rates: Rates) -> tuple[Rates, list[str]]:
    """The rates, with 0 for each label where ρ₊ + ρ₋ ≥ 1, and a warning if there is one.

    Such a label's observed value says nothing, or the opposite, about the true one, and no correction is defined.
    """
    sound = np.asarray(rates.missing + rates.spurious < 1 - 1e-6)
    kept = Rates(np.where(sound, rates.missing, 0.0), np.where(sound, rates.spurious, 0.0))
    warning = f"{np.sum(~sound)} of {sound.size} labels have noise rates that sum to 1 or more, and are not corrected."
    return kept, [] if sound.all() else [warning]
