"""Noise that flips each (row, label) pair independently."""

from abc import abstractmethod

import numpy as np

from noisybench.contracts import InputError, Labels, NoiseContext, NoiseModel, Rates


def balanced_spurious_rate(labels: Labels, rate: float) -> float:
    """r·Lavg/(L − Lavg): as many negatives are set as a rate of r drops positives."""
    positives = int(np.count_nonzero(labels))
    negatives = labels.size - positives
    if rate * positives > negatives:
        raise InputError(
            f"A rate of {rate:g} would have to set more negatives than these labels have. "
            f"The highest possible rate is {negatives / positives:.3f}."
        )
    return rate * positives / max(negatives, 1)


class IndependentFlips(NoiseModel):
    @abstractmethod
    def rates(self, labels: Labels, rate: float) -> Rates: ...

    def corrupt(self, labels: Labels, rate: float, rng: np.random.Generator, context: NoiseContext) -> Labels:
        rates = self.rates(labels, rate)
        # One draw for each pair at any rate, so a higher rate's flips include a lower one's.
        draws = rng.random(labels.shape, dtype=np.float32)
        return np.where(labels, draws >= rates.missing, draws < rates.spurious)


class Flip(IndependentFlips):
    def rates(self, labels: Labels, rate: float) -> Rates:
        return Rates(rate, balanced_spurious_rate(labels, rate))


class Missing(IndependentFlips):
    def rates(self, labels: Labels, rate: float) -> Rates:
        return Rates(rate, 0.0)


class Spurious(IndependentFlips):
    def rates(self, labels: Labels, rate: float) -> Rates:
        return Rates(0.0, balanced_spurious_rate(labels, rate))


class Uniform(IndependentFlips):
    def rates(self, labels: Labels, rate: float) -> Rates:
        return Rates(rate, rate)
