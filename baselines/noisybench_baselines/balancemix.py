"""BalanceMix: each batch is blended with one that favours rows of poorly learned labels.

After a warm-up, the labels are refined pair by pair. A pair whose loss is small, for its label and
observed value, is clean. Of the others, those that the network is sure about are relabelled, and the
rest count only as much as they are likely to be clean.

Shapes: N rows, K labels. Tensors are [N, K], and labels are boolean.
"""

import numpy as np
import torch
from torch import Tensor, nn

from noisybench.contracts import Diagnostics, Fitted, Method, Step, Task, Trainer, option
from noisybench.toolkit.limits import MOST_SCORES
from noisybench.toolkit.losses import bce
from noisybench.toolkit.mixing import TOKEN_DEPARTURE, blend_logits, blendable
from noisybench.toolkit.mixtures import low_component_posterior
from noisybench_baselines.warmups import usually, warmup_epochs

_LABELS_AT_ONCE = 128
_USUAL_WARMUP = 5


def minority_chances(probabilities: Tensor, labels: Tensor) -> Tensor:
    """[N]: inverse to the sum of the network's mean confidence in each of the row's observed values."""
    present, absent = labels.to(probabilities), (~labels).to(probabilities)
    in_presence = (present * probabilities).sum(dim=0) / present.sum(dim=0).clamp(min=1)
    in_absence = (absent * (1 - probabilities)).sum(dim=0) / absent.sum(dim=0).clamp(min=1)
    inverse = 1 / (present @ in_presence + absent @ in_absence).clamp(min=1e-12)
    return inverse / inverse.sum()


def clean_posterior(logits: Tensor, labels: Tensor) -> Tensor:
    """w: from one mixture of losses for each label's positives, and another for its negatives."""
    parts = zip(bce(logits, labels).split(_LABELS_AT_ONCE, dim=1), labels.split(_LABELS_AT_ONCE, dim=1), strict=True)
    posteriors = [
        torch.where(positive, low_component_posterior(losses, positive), low_component_posterior(losses, ~positive))
        for losses, positive in parts
    ]
    return torch.cat(posteriors, dim=1)


def refine(probabilities: Tensor, labels: Tensor, posterior: Tensor, confidence: float) -> tuple[Tensor, Tensor]:
    """The new labels, and their weights in the loss."""
    clean = posterior > 0.5
    relabelled = ~clean & ((probabilities > confidence) | (probabilities < 1 - confidence))
    return torch.where(relabelled, probabilities > 0.5, labels), torch.where(clean | relabelled, 1, posterior)


def blend_loss(logits: Tensor, targets: Tensor, minority_targets: Tensor, weights: Tensor, portion: float) -> Tensor:
    """The uniform batch has the larger `portion` of the blend, so the `weights` are its own."""
    return weights * bce(logits, torch.lerp(minority_targets, targets, portion))


class BalanceMix(Method):
    citation = (
        "Song, Kim and Lee. Toward Robustness in Multi-label Classification: A Data Augmentation Strategy "
        "against Imbalance and Noise. AAAI 2024."
    )
    faithfulness = "adapted"
    departures = (
        "Pairs are relabelled once per epoch, from the predictions that the mixtures are fitted to. The paper "
        "averages two RandAugment views in each step, which only images have.",
        "The first epoch samples uniformly, a group of under 10 pairs counts as clean, and relabelling always "
        "starts from the observed labels. The paper does not say.",
        "The loss is averaged over labels, not summed, and the optimiser is the backbone's, not SGD.",
        TOKEN_DEPARTURE,
    )
    most_pairs = MOST_SCORES

    alpha: float = option(4.0, "Near 0 rows stay apart; large values blend evenly", gt=0, search=(0.2, 8.0), log=True)
    confidence: float = option(0.975, "ε: the certainty that relabelling takes", ge=0.5, le=1, search=(0.55, 1.0))
    warmup: int | None = option(
        None, f"Epochs of blending before labels are refined; {usually(_USUAL_WARMUP)}", ge=1, search=(2, 20)
    )

    def fit(self, task: Task, trainer: Trainer) -> Fitted:
        network, observed, count = trainer.network(), trainer.tensor(task.labels), len(task.labels)
        warmup = warmup_epochs(self.warmup, _USUAL_WARMUP, network)
        labels, weights = observed.clone(), torch.ones(observed.shape, device=trainer.device)
        # The running sum of the sampler's chances stays on the host, where batches are drawn.
        cumulative = torch.arange(1, count + 1, dtype=torch.float64) / count

        def objective(step: Step) -> Tensor:
            minority = step.draw(np.searchsorted(cumulative[:-1].numpy(), step.rng.random(len(step.rows))))
            share = 0.5 + abs(step.rng.beta(self.alpha, self.alpha) - 0.5)
            blend = torch.lerp(blendable(network, minority), blendable(network, step), share)
            logits = blend_logits(network, step, blend)
            return blend_loss(logits, step.targets, minority.targets, weights[step.rows], share).mean()

        def refresh(network: nn.Module, epoch: int) -> None:
            logits = trainer.infer(network)
            probabilities = logits.sigmoid()
            cumulative[:] = minority_chances(probabilities, observed).cpu().double().cumsum(dim=0)
            if epoch + 1 >= warmup:
                posterior = clean_posterior(logits, observed)
                labels[:], weights[:] = refine(probabilities, observed, posterior, self.confidence)

        memory = {"labels": labels, "weights": weights, "cumulative": cumulative}
        model = trainer.train(
            objective, network=network, targets=labels, warmup=warmup, observers=[refresh], memory=memory
        )
        facts = {"share of ambiguous pairs": (weights < 1).float().mean().item()}
        return Fitted(model, Diagnostics(corrected=labels.cpu().numpy(), facts=facts))
