"""Instance-dependent noise: the pairs that a model finds hard are the ones that flip."""

import numpy as np
from threadpoolctl import threadpool_limits

from noisybench.contracts import Array, InputError, Labels, NoiseContext, option
from noisybench_noise.flips import Flip
from noisybench_noise.judge import held_out_scores, vectors


def flip_chances(hardness: Array, rate: float) -> Array:
    """u^((1 − rate)/rate) at hardness quantile u, which rises from 0 to 1 and has the mean `rate`.

    Each pair gets the curve's mean over the quantiles that it and its ties span, so the mean is exact.
    """
    if not rate or not len(hardness):
        return np.zeros(len(hardness))
    _, place, counts = np.unique(hardness, return_inverse=True, return_counts=True)
    edges = np.append(0, counts.cumsum()) / len(hardness)
    return (rate * np.diff(edges ** (1 / rate)) / np.diff(edges))[place]


class Instance(Flip):
    """Each label keeps the two rates of `flip`; only the choice of rows differs."""

    dependence: float = option(1.0, "How much of a flip's chance comes from hardness; 0 is flip", ge=0, le=1)

    def corrupt(self, labels: Labels, rate: float, rng: np.random.Generator, context: NoiseContext) -> Labels:
        if context.kind is None or context.inputs is None:
            raise InputError(
                "instance noise depends on the rows' inputs, and only labels were given. "
                "Use it in a run on a dataset, or choose flip."
            )
        rates = self.rates(labels, rate)
        draws, observed = rng.random(labels.shape, dtype=np.float32), labels.copy()
        # One BLAS thread: the order of near ties would otherwise depend on the core count.
        with threadpool_limits(1, user_api="blas"):
            for label, scores in enumerate(held_out_scores(vectors(context.kind, context.inputs), labels)):
                positive = labels[:, label]
                for rows, hardness, mean in ((positive, -scores, rates.missing), (~positive, scores, rates.spurious)):
                    chances = mean + self.dependence * (flip_chances(hardness[rows], float(mean)) - mean)
                    observed[rows, label] ^= draws[rows, label] < chances
        return observed
