"""Holistic label correction: a row's whole label set is replaced if the predicted set scores far higher.

A set's score adds its labels' probabilities and the dependences between them. The replacement is
permanent and has as many labels as the old set, so HLC can undo swaps, but no change in a row's count.

Shapes: B rows, K labels. A set is a 0/1 row, and the dependences are [K, K] with a zero diagonal.
"""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from noisybench.contracts import Array, Diagnostics, Fitted, Labels, Method, Step, Task, Trainer, option
from noisybench.toolkit.limits import MOST_SCORES
from noisybench.toolkit.losses import bce
from noisybench_baselines.warmups import usually, warmup_epochs

_USUAL_WARMUP = 5


def dependences(labels: Labels) -> Array:
    """A[j, k]: the fraction of the rows with label j that also have label k."""
    positives = sparse.csr_array(labels, dtype=np.float32)
    together = (positives.T @ positives).toarray()
    fractions = together / together.diagonal().clip(min=1)[:, None]
    np.fill_diagonal(fractions, 0)
    return fractions


def holistic_score(sets: Tensor, probabilities: Tensor, dependence: Tensor, beta: float) -> Tensor:
    """[B]: β·Σ p_k over the set's labels, plus (1 − β)·Σ A_jk over its ordered pairs."""
    return (sets * (beta * probabilities + (1 - beta) * sets @ dependence)).sum(dim=1)


def predicted_sets(logits: Tensor, sets: Tensor) -> Tensor:
    """For each row, as many of its best-scored labels as its set has."""
    leading = torch.arange(sets.shape[1], device=sets.device) < sets.sum(dim=1, keepdim=True)
    return torch.zeros_like(sets).scatter(1, logits.argsort(dim=1, descending=True, stable=True), leading.to(sets))


def corrected_sets(logits: Tensor, sets: Tensor, dependence: Tensor, beta: float, threshold: float) -> Tensor:
    predicted = predicted_sets(logits, sets)
    own, rival = (holistic_score(each, logits.sigmoid(), dependence, beta) for each in (sets, predicted))
    return torch.where((own <= threshold * rival)[:, None], predicted, sets)


class Hlc(Method):
    citation = (
        "Xia, Deng, Bao, Du, Han, Shan and Liu. Holistic Label Correction for Noisy Multi-Label Classification. "
        "ICCV 2023."
    )
    faithfulness = "adapted"
    departures = (
        "A simplification: the dependences are the observed labels' co-occurrence, the same for every row. The "
        "authors learn them for each image with an ADD-GCN head, which needs a map of image features.",
        "Batches are shuffled. The authors' code stores labels by their place in the epoch, and so cannot shuffle.",
    )
    most_pairs = MOST_SCORES

    threshold: float = option(0.4, "δ: the score ratio up to which a set is replaced", ge=0, lt=1, search=(0.05, 0.8))
    beta: float = option(0.5, "Weight of the probabilities against the dependences", gt=0, le=1, search=(0.2, 1.0))
    warmup: int | None = option(
        None, f"Epochs of BCE before the corrections; {usually(_USUAL_WARMUP)}", ge=0, search=(1, 12)
    )
    correction_epochs: int = option(5, "Epochs over which δ falls to 0", ge=1)

    def threshold_at(self, epochs_since_warmup: int) -> float:
        done = epochs_since_warmup / self.correction_epochs
        return self.threshold * (1 - done) if 0 <= done < 1 else 0.0

    def fit(self, task: Task, trainer: Trainer) -> Fitted:
        labels, dependence = trainer.tensor(task.labels), trainer.tensor(dependences(task.labels))
        network = trainer.network()
        warmup = warmup_epochs(self.warmup, _USUAL_WARMUP, network)

        def objective(step: Step) -> Tensor:
            sets = step.targets
            if threshold := self.threshold_at(step.epoch - warmup):
                sets = corrected_sets(step.logits.detach(), sets, dependence, self.beta, threshold)
                labels[step.rows] = sets.bool()
            return bce(step.logits, sets).mean()

        model = trainer.train(objective, network=network, targets=labels, warmup=warmup, memory={"labels": labels})
        corrected = labels.cpu().numpy()
        changed = float((corrected != task.labels).any(axis=1).mean())
        return Fitted(model, Diagnostics(corrected=corrected, facts={"share of rows changed": changed}))
