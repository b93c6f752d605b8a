"""A WSIC-style method: a clean head, and a residual head that learns what the noise adds to it.

Both read the same features. The clean logits c are judged on the trusted rows, and c + r on the noisy
ones. Only c predicts. Tensors are [rows, labels].
"""

import math
from typing import Literal

import numpy as np
from torch import Tensor, nn

from noisybench.contracts import Labels, Method, Model, Need, Step, Task, Trainer, UnsupportedError, option
from noisybench.contracts.network import Network
from noisybench.toolkit.losses import bce
from noisybench.toolkit.wide import WideHead
from noisybench_baselines.warmups import usually, warmup_epochs

_NOISY_PER_TRUSTED = 9
_STAND_IN_SHARE = 0.05
_USUAL_WARMUP = {"trusted": 0, "noisy-only": 10}


class TwoHeads(nn.Module):
    def __init__(self, clean: Network) -> None:
        super().__init__()
        self.clean, self.residual = clean, clean.new_head()
        # A head's bias may start at the labels' frequencies, which c + r would then count twice.
        for name, parameter in self.residual.named_parameters():
            if name.endswith("bias"):
                nn.init.zeros_(parameter)
        if isinstance(self.residual, WideHead):  # and likewise the wide layer's logits
            self.residual.alone = True

    def forward(self, inputs: Tensor) -> Tensor:
        return self.clean(inputs)

    def noisy_logits(self, inputs: Tensor) -> Tensor:
        features = self.clean.features(inputs)
        return self.clean.head(features) + self.residual(features)


class Wsic(Method):
    citation = "Hu, Han, Shan and Chen. Weakly Supervised Image Classification through Noise Regularization. CVPR 2019."
    faithfulness = "reconstructed without a source"
    departures = (
        "Of the paper, only the abstract was available, and there is no public code. The loss, α and the one "
        "trusted row for nine noisy ones are unchecked: read the results as those of a WSIC-style method.",
        "Both heads have the shape of the backbone's own, and the loss is averaged over labels, not summed.",
        "In `noisy-only` mode a random 5% of the rows stand in for trusted ones, with their noisy labels. Papers "
        "that run WSIC without trusted rows do not say how.",
        "Each mode's warm-up was chosen on validation scores. Without one, the clean head of `noisy-only` fits "
        "its few noisy rows.",
    )

    mode: Literal["trusted", "noisy-only"] = option("trusted", "noisy-only does without trusted rows")
    alpha: float = option(0.1, "Weight of the trusted rows' loss", gt=0, search=(0.01, 3.0), log=True)
    warmup: int | None = option(
        None,
        f"Epochs of BCE on the noisy rows first; 0. If noisy-only, {usually(_USUAL_WARMUP['noisy-only'])}",
        ge=0,
    )

    def needs(self) -> set[Need]:
        return {"trusted"} if self.mode == "trusted" else set()

    def trusted_rows(self, task: Task, trainer: Trainer) -> Labels:
        if self.mode == "trusted":
            return task.trusted
        return trainer.rng("stand-ins").permutation(len(task.labels)) < _STAND_IN_SHARE * len(task.labels)

    def loss(self, clean_logits: Tensor, clean_targets: Tensor, noisy_logits: Tensor, noisy_targets: Tensor) -> Tensor:
        return self.alpha * bce(clean_logits, clean_targets).mean() + bce(noisy_logits, noisy_targets).mean()

    def fit(self, task: Task, trainer: Trainer) -> Model:
        trusted = self.trusted_rows(task, trainer)
        if trusted.all() or not trusted.any():
            raise UnsupportedError("it needs both trusted and untrusted rows")
        heads, pool = TwoHeads(trainer.network()), np.flatnonzero(trusted)
        warmup = warmup_epochs(self.warmup, _USUAL_WARMUP[self.mode], heads)

        def objective(step: Step) -> Tensor:
            if step.epoch < warmup:
                return bce(step.logits, step.targets).mean()
            # Batch normalisation cannot train on one row.
            clean = step.draw(step.rng.choice(pool, max(2, math.ceil(len(step.rows) / _NOISY_PER_TRUSTED))))
            return self.loss(clean.logits, clean.targets, step.run(heads.noisy_logits, step.inputs), step.targets)

        model = trainer.train(objective, network=heads, rows=~trusted, warmup=warmup, memory={})
        return Model(heads.clean, trainer, model.epoch)
