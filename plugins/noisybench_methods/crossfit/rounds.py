"""One round of out-of-fold scoring.

Shapes: N rows, L labels.
"""

import math
from dataclasses import dataclass

from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy, binary_cross_entropy_with_logits

from noisybench.contracts import Array, Labels, Model, Rates, Stage, Step, Task, Trainer
from noisybench.toolkit.flip_rates import Channel
from noisybench.toolkit.out_of_fold import score_folds

PATIENCE = 3
_PAIRS_IN_A_GLANCE = 1 << 20


def glance(rows: int, labels: int) -> slice:
    """Evenly spaced rows, where a rough figure will do."""
    return slice(None, None, math.ceil(rows * labels / _PAIRS_IN_A_GLANCE))


def observed_loss(logits: Tensor, targets: Tensor, channel: Channel | None, trusted: Tensor | None) -> Tensor:
    """The mean negative log-likelihood of the observed labels; through the channel, except for `trusted` rows."""
    if channel is None:
        return binary_cross_entropy_with_logits(logits, targets)
    if trusted is not None:
        channel = Channel(*(rate * ~trusted[:, None] for rate in channel))
    return binary_cross_entropy(channel.observed_probability(logits), targets)


@dataclass(frozen=True)
class Rounds:
    task: Task
    trainer: Trainer
    observed: Labels
    trusted: Labels
    folds: int
    most_epochs: int

    def score(self, number: int, rates: Rates | None, epochs: int | None = None) -> tuple[Array, int]:
        """[N, L] logits, and the epochs of their networks.

        Without `epochs`, the first network finds how many best predict its held-out rows: none needs validation rows.
        """
        trainer, found = self.trainer, [epochs] if epochs else []
        channel = Channel.of(rates, trainer) if rates else None
        trusted = trainer.tensor(self.trusted) if self.trusted.any() else None

        def loss(logits: Tensor, targets: Tensor, rows: Tensor) -> Tensor:
            return observed_loss(logits, targets, channel, None if trusted is None else trusted[rows])

        def objective(step: Step) -> Tensor:
            return loss(step.logits, step.targets, step.rows)

        def searching(held: Array) -> Stage:
            judges = held[glance(len(held), self.observed.shape[1])]
            targets, rows = trainer.tensor(self.observed[judges]).float(), trainer.tensor(judges)

            def score(network: nn.Module) -> float:
                return -loss(trainer.infer(network, judges), targets, rows).item()

            return Stage(recipe={"patience": PATIENCE}, score=score)

        def train(rest: Array, held: Array) -> Model:
            model = trainer.train(
                objective if channel else None,
                network=trainer.network(number),
                targets=self.observed,
                rows=rest,
                epochs=found[0] if found else self.most_epochs,
                memory={},
                stage=None if found else searching(held),
            )
            found.append((model.epoch or 0) + 1)
            return model

        return score_folds(self.task, trainer, self.folds, trainer.rng(f"folds {number}"), train), found[0]
