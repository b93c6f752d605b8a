"""Noise whose amount the data decides."""

import numpy as np

from noisybench.contracts import InputError, Labels, NoiseContext, NoiseModel, Rates


class SinglePositive(NoiseModel):
    """Each row keeps one of its positives, drawn uniformly. A row with none stays empty."""

    takes_rate = False

    def corrupt(self, labels: Labels, rate: float, rng: np.random.Generator, context: NoiseContext) -> Labels:
        kept = rng.integers(np.maximum(labels.sum(axis=1), 1)) + 1
        return labels & (labels.cumsum(axis=1, dtype=np.int32) == kept[:, None])

    def rates(self, labels: Labels, rate: float) -> Rates:
        rows, classes = np.nonzero(labels)
        dropped = np.bincount(classes, 1 - 1 / labels.sum(axis=1)[rows], minlength=labels.shape[1])
        return Rates(dropped / np.maximum(labels.sum(axis=0), 1), 0.0)


class Real(NoiseModel):
    """The second, less reliable labelling that came with the data."""

    takes_rate = False

    def corrupt(self, labels: Labels, rate: float, rng: np.random.Generator, context: NoiseContext) -> Labels:
        if context.noisy_labels is None:
            raise InputError(
                "real noise needs a second, noisy labelling of the training and validation rows, and this data "
                "has none. Use brighter, openi, goemotions-gpt4, mirflickr[tags=true] or FILE[noisy_labels=COLUMN]; "
                "or give your own with from-file[file=FILE]; or inject noise, as with flip."
            )
        return context.noisy_labels.copy()
