"""MLLSC: multi-label loss correction against missing and corrupted labels.

After a warm-up, each step takes its targets from the network's own probabilities: an observed positive
stays one only from τ₊ upwards, and an observed negative becomes one from τ₋ upwards. Nothing is stored.
Tensors are [rows, labels].
"""

from functools import partial
from typing import Literal

import torch
from torch import Tensor

from noisybench.contracts import Diagnostics, Fitted, Method, Stage, Step, Task, Trainer, option
from noisybench.toolkit.limits import MOST_SCORES
from noisybench.toolkit.losses import bce, focal_margin
from noisybench_baselines.warmups import usually, warmup_epochs

_USUAL_WARMUP = 5


class Mllsc(Method):
    citation = "Ghiassi, Birke and Chen. Multi Label Loss Correction against Missing and Corrupted Labels. ACML 2022."
    faithfulness = "adapted"
    departures = (
        "The formulas and thresholds are those of a third party's implementation, unchecked against the paper. "
        "The authors have no public code.",
        "τ₊ is 0.1, chosen on validation scores. A network that has lost 40% of its positives gives few of the "
        "rest more than that implementation's `keep_from=0.55`, which therefore drops nearly all of them.",
        "τ₋ is 0.7, also chosen on validation scores. The focal form's scores run high, and at `add_from=0.6` "
        "true negatives become positives.",
    )
    most_pairs = MOST_SCORES

    form: Literal["bce", "focal"] = option("bce", "The loss that is corrected", search=["bce", "focal"])
    keep_from: float = option(0.1, "τ₊: a positive below this becomes a negative", ge=0, le=1, search=(0.0, 0.6))
    add_from: float = option(
        0.7, "τ₋: a negative from this upwards becomes a positive; above 1, none does", gt=0, search=(0.4, 0.95)
    )
    margin: float = option(1.0, "Focal form: taken off the logits of observed positives", ge=0)
    gamma: float = option(2.0, "Focal form: focusing exponent", ge=0)
    warmup: int | None = option(
        None, f"Epochs before the correction begins; {usually(_USUAL_WARMUP)}", ge=0, search=(1, 12)
    )

    def corrected(self, logits: Tensor, observed: Tensor) -> Tensor:
        p = logits.detach().sigmoid()
        return torch.where(observed > 0, p >= self.keep_from, p >= self.add_from).to(logits.dtype)

    def loss(self, logits: Tensor, observed: Tensor, corrects: bool) -> Tensor:
        targets = self.corrected(logits, observed) if corrects else observed
        if self.form == "bce":
            return bce(logits, targets)
        return focal_margin(logits, observed, targets, self.margin, self.gamma)

    def fit(self, task: Task, trainer: Trainer) -> Fitted:
        network = trainer.network()
        warmup = warmup_epochs(self.warmup, _USUAL_WARMUP, network)

        def objective(step: Step) -> Tensor:
            return self.loss(step.logits, step.targets, corrects=step.epoch >= warmup).mean()

        stage = Stage(first_loss=partial(self.loss, corrects=not warmup))
        model = trainer.train(objective, network=network, warmup=warmup, memory={}, stage=stage)
        logits = trainer.infer(model.network, to_host=True)
        corrected = self.corrected(logits, torch.tensor(task.labels)).bool().numpy()
        dropped = (task.labels & ~corrected).sum() / max(task.labels.sum(), 1)
        return Fitted(model, Diagnostics(corrected=corrected, facts={"share of positives dropped": float(dropped)}))
