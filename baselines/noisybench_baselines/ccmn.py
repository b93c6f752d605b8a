"""CCMN: losses whose expectation under class-conditional noise is the loss on clean labels.

u = (ỹ − ρ₋) / (1 − ρ₋ − ρ₊) has the expectation y, and takes its place in a loss that is linear in
each label. It lies outside [0, 1], so the loss has no lower bound, and the checkpoint must be
chosen before the network learns to exploit that.

Shapes: N rows, L labels.
"""

from typing import Literal

import torch
from torch import Tensor
from torch.nn.functional import softplus

from noisybench.contracts import Diagnostics, Fitted, Stage, Step, Task, Trainer, UnsupportedError, option
from noisybench.toolkit.flip_rates import Channel
from noisybench.toolkit.rate_methods import RateMethod

_MOST_PAIRWISE_LABELS = 1000


def unbiased_targets(targets: Tensor, channel: Channel) -> Tensor:
    return (targets - channel.spurious) / (1 - channel.spurious - channel.missing)


def per_label_loss(logits: Tensor, unbiased: Tensor) -> Tensor:
    """[N, L]: the surrogate of the Hamming loss."""
    return unbiased * softplus(-logits) + (1 - unbiased) * softplus(logits)


def pairwise_loss(logits: Tensor, unbiased: Tensor) -> Tensor:
    """[N, L]: the surrogate of the ranking loss. Entry j is Σ_{k≠j} u_j·(1 − u_k)·φ(z_j − z_k)."""
    others = 1 - torch.eye(logits.shape[1], dtype=logits.dtype, device=logits.device)
    misordered = softplus(logits[:, None, :] - logits[:, :, None]) * others
    return unbiased * (misordered @ (1 - unbiased)[:, :, None])[:, :, 0]


class Ccmn(RateMethod):
    citation = (
        "Xie and Huang. CCMN: A General Framework for Learning with Class-Conditional Multi-Label Noise. TPAMI 2023."
    )
    faithfulness = "reconstructed without a source"
    departures = (
        "The two estimators were derived from the paper's abstract, and are tested to be unbiased. The logistic base "
        "loss is this project's choice.",
        "The rates are estimated, where the method takes them as known.",
    )

    form: Literal["per-label", "pairwise"] = option(
        "per-label",
        "pairwise learns only each row's order of labels, and takes at most 1,000 of them",
    )
    warmup: int = option(0, "Epochs of BCE before the loss takes over", ge=0, search=(0, 8))

    def fit(self, task: Task, trainer: Trainer) -> Fitted:
        if self.form == "pairwise" and len(task.label_names) > _MOST_PAIRWISE_LABELS:
            raise UnsupportedError(f"its pairwise form takes at most {_MOST_PAIRWISE_LABELS:,} labels; use per-label")
        rates, warnings = self.noise_rates(task, trainer)
        channel = Channel.of(rates, trainer)
        loss = pairwise_loss if self.form == "pairwise" else per_label_loss

        def unbiased_loss(logits: Tensor, targets: Tensor) -> Tensor:
            return loss(logits, unbiased_targets(targets, channel))

        def objective(step: Step) -> Tensor:
            return (per_label_loss if step.epoch < self.warmup else unbiased_loss)(step.logits, step.targets).mean()

        stage = Stage(first_loss=None if self.warmup else unbiased_loss)
        model = trainer.train(objective, warmup=self.warmup, memory={}, stage=stage)
        return Fitted(model, Diagnostics(rates=rates, warnings=warnings))
