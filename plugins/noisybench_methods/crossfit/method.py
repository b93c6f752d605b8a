"""crossfit: labels corrected by networks that never saw them.

A network's scores for its own training rows echo the labels that it memorised; out-of-fold scores do
not. Each round scores every row out of fold, and fits the noise rates to those scores. The next round
trains through these rates, on new folds. At the end each pair's target is its probability of being
truly positive, and one network trains on the targets.

Only the rates pass from round to round. Corrected targets would carry each held-out label, by way of
the other folds' networks, into its own score, and the estimated noise would shrink with every round.

Shapes: N rows, L labels.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy

from noisybench.contracts import (
    Array,
    Diagnostics,
    Fitted,
    Labels,
    Method,
    Model,
    Need,
    PairScores,
    Rates,
    Stage,
    Step,
    Task,
    Trainer,
    UnsupportedError,
    option,
)
from noisybench.toolkit.flip_rates import Channel
from noisybench.toolkit.losses import bce
from noisybench.toolkit.out_of_fold import score_folds
from noisybench.toolkit.tails import tail_rates
from noisybench_methods.crossfit.certainty import TOLERANCE, is_pinned_down, least_noise
from noisybench_methods.crossfit.evidence import Evidence, WithCooccurrence
from noisybench_methods.crossfit.likelihood import Calibration, Likelihood

MOST_PAIRS = 500_000_000
_PAIRS_IN_A_GLANCE = 1 << 20
_PATIENCE = 3
_MANY_ROWS = 50_000
_FEWEST_POSITIVES = 100

TOO_WEAK = (
    f"The noise rates cannot be estimated to within {100 * TOLERANCE:.0f} points: the model is too unsure of these "
    "rows to tell wrong labels from hard ones. Only what the lowest plausible rates imply was corrected. More rows, a "
    "stronger backbone or trusted rows would help."
)


def glance(rows: int, labels: int) -> slice:
    """Evenly spaced rows, where a rough figure will do."""
    return slice(None, None, math.ceil(rows * labels / _PAIRS_IN_A_GLANCE))


def observed_loss(logits: Tensor, targets: Tensor, channel: Channel | None, trusted: Tensor) -> Tensor:
    """The mean negative log-likelihood of the observed labels; through the channel, except for `trusted` rows."""
    if channel is None:
        return bce(logits, targets).mean()
    noisy = binary_cross_entropy(channel.observed_probability(logits), targets, reduction="none")
    return torch.where(trusted[:, None], bce(logits, targets), noisy).mean()


class Crossfit(Method):
    citation = "This project's own method."

    rounds: int | None = option(
        None, f"Passes of out-of-fold scoring, each on new folds; 4, or 2 past {_MANY_ROWS:,} rows", ge=1, search=(1, 6)
    )
    folds: int = option(3, "Folds in each round", ge=2, search=(2, 5))
    fold_epochs: int | None = option(
        None, f"Most epochs of a fold's network, which stops {_PATIENCE} after its best; those of a full training", ge=1
    )
    cooccurrence: bool = option(True, "Take the row's other labels as evidence")
    averaging: bool = option(True, "Average the last network's weights, unless the backbone already does")
    trusted: bool = option(False, "Use trusted rows: they keep their labels, and help to estimate the rates")

    def needs(self) -> set[Need]:
        return {"trusted"} if self.trusted else set()

    def fit(self, task: Task, trainer: Trainer) -> Fitted:
        diagnostics = self.audit(task, trainer)
        recipe = {"averaging": "ema"} if self.averaging and trainer.recipe.averaging == "off" else {}
        return Fitted(trainer.train(targets=diagnostics.corrected, stage=Stage(recipe=recipe)), diagnostics)

    def audit(self, task: Task, trainer: Trainer) -> Diagnostics:
        rows, labels = task.labels.shape
        if max(rows, labels) * labels > MOST_PAIRS:
            raise UnsupportedError(f"it keeps a score for each row and label, and takes up to {MOST_PAIRS:,} of them")
        trusted = task.trusted if self.trusted else np.zeros(rows, bool)
        evidence = Evidence([self.score_out_of_fold(task, trainer, 0, None, trusted)], task.labels, trusted)
        likelihood, best = calibrate(evidence, trainer, first_guess(evidence))
        for number in range(1, self.rounds or (2 if rows > _MANY_ROWS else 4)):
            evidence.rounds.append(self.score_out_of_fold(task, trainer, number, best.rates, trusted))
            likelihood, best = calibrate(evidence, trainer, best.rates)
        if self.cooccurrence:
            evidence = WithCooccurrence(evidence.rounds, task.labels, trusted, best)
            likelihood, best = calibrate(evidence, trainer, best.rates)
        return conclude(evidence, likelihood, best)

    def score_out_of_fold(
        self, task: Task, trainer: Trainer, number: int, rates: Rates | None, trusted: Labels
    ) -> Array:
        """[N, L]. Each network keeps the epoch that best predicts its held-out rows, so none needs validation rows."""
        channel, is_trusted = Channel.of(rates, trainer) if rates else None, trainer.tensor(trusted)

        def objective(step: Step) -> Tensor:
            return observed_loss(step.logits, step.targets, channel, is_trusted[step.rows])

        def train(rest: Array, held: Array) -> Model:
            judges = held[glance(len(held), len(task.label_names))]
            targets, exempt = trainer.tensor(task.labels[judges]).float(), trainer.tensor(trusted[judges])

            def score(network: nn.Module) -> float:
                return -observed_loss(trainer.infer(network, judges), targets, channel, exempt).item()

            return trainer.train(
                objective,
                network=trainer.network(number),
                rows=rest,
                epochs=self.fold_epochs or trainer.recipe.epochs,
                memory={},
                stage=Stage(recipe={"patience": _PATIENCE}, score=score),
            )

        return score_folds(task, trainer, self.folds, trainer.rng(f"folds {number}"), train)


def calibrate(evidence: Evidence, trainer: Trainer, start: Rates) -> tuple[Likelihood, Calibration]:
    likelihood = Likelihood(evidence.sample(trainer.rng("pairs")), evidence.observed.shape[1])
    return likelihood, likelihood.fit(start)


def first_guess(evidence: Evidence) -> Rates:
    """From the scores' tails, and away from 0, where the likelihood's slope vanishes."""
    rows = glance(*evidence.observed.shape)
    observed = evidence.observed[rows]
    tails = tail_rates(evidence.rounds[0][rows], observed) if 0 < observed.mean() < 1 else Rates(0.0, 0.0)
    frequency = max(float(observed.mean()), 1e-4)
    return Rates(np.clip(tails.missing, 0.05, 0.8), np.clip(tails.spurious, 0.05 * frequency, 0.8 * frequency))


def rates_by_label(evidence: Evidence, corrected: Array) -> Rates:
    """Each label's expected flips over its expected pairs, in the untrusted rows.

    This is one EM step from the common rates, so a label strays from them only as far as its own pairs demand.
    """
    noisy = ~evidence.trusted[:, None]
    true = corrected.sum(axis=0, dtype=float, where=noisy)
    kept = corrected.sum(axis=0, dtype=float, where=noisy & evidence.observed)
    added = evidence.observed.sum(axis=0, where=noisy) - kept
    return Rates((true - kept) / np.maximum(true, 1e-9), added / np.maximum(noisy.sum() - true, 1e-9))


def conclude(evidence: Evidence, likelihood: Likelihood, best: Calibration) -> Diagnostics:
    enough = bool(evidence.observed.sum() >= _FEWEST_POSITIVES)
    pinned = enough and is_pinned_down(likelihood, best)
    corrected = evidence.posterior(best if pinned else least_noise(likelihood, best))
    if not enough:
        # So few labels can be fitted by chance. Half a correction ranks the pairs, and flags none.
        corrected = (corrected + evidence.observed) / 2
    rows = np.arange(len(corrected))[glance(*corrected.shape)]
    sides = {"positives": evidence.observed[rows], "negatives": ~evidence.observed[rows]}
    suspicion = np.abs(corrected[rows] - evidence.observed[rows])
    pairs = {side: np.nonzero(chosen) for side, chosen in sides.items()}
    return Diagnostics(
        corrected=corrected,
        rates=rates_by_label(evidence, corrected) if pinned else None,
        pair_scores={side: PairScores(rows[row], label, suspicion[row, label]) for side, (row, label) in pairs.items()},
        facts={"rates estimated": pinned},
        warnings=[] if pinned else [TOO_WEAK],
        out_of_fold=evidence.mean_logits(),
    )
