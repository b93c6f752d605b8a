"""Swaps between labels that go together, as when a rater takes one for its neighbour."""

import numpy as np
from scipy import sparse

from noisybench.contracts import Array, Labels, Rates
from noisybench_noise.swaps import Swap, moves

# So small that it decides only when no free class ever occurs with the source: the label still moves.
_STRANGER_WEIGHT = 1e-9
_SIMULATED_PAIRS = 5_000_000
_MOST_SIMULATIONS = 20


class Confusion(Swap):
    """As `swap`, but a target is drawn in proportion to the number of rows that it shares with the source.

    A row's moves compete for its free classes, which leaves no closed form for where they land.
    So the per-label rates and the matrix are means over further draws, made with a fixed seed.
    """

    def target_weights(self, labels: Labels) -> Array:
        ones = sparse.csr_array(labels, dtype=np.float64)
        weights = (ones.T @ ones).toarray() + _STRANGER_WEIGHT
        np.fill_diagonal(weights, 0)
        return weights

    def rates(self, labels: Labels, rate: float) -> Rates:
        arrivals = self._mean_moves(labels, rate).sum(axis=0)
        missing = rate if super().rates(labels, rate) else arrivals.sum() / max(np.count_nonzero(labels), 1)
        return Rates(float(missing), arrivals / np.maximum(np.count_nonzero(~labels, axis=0), 1))

    def matrix(self, labels: Labels, rate: float) -> Array:
        # A label too rare to have moved in those draws follows its weights.
        destinations = self._mean_moves(labels, rate) + _STRANGER_WEIGHT * self.target_weights(labels)
        totals, missing = destinations.sum(axis=1, keepdims=True), self.rates(labels, rate).missing
        matrix = missing * destinations / np.where(totals > 0, totals, 1)
        np.fill_diagonal(matrix, 1 - matrix.sum(axis=1))
        return matrix.astype(np.float32)

    def _mean_moves(self, labels: Labels, rate: float) -> Array:
        """[source, target] counts in one draw."""
        weights, rng = self.target_weights(labels), np.random.default_rng(0)
        draws = min(_SIMULATED_PAIRS // labels.size + 1, _MOST_SIMULATIONS)
        counts = np.zeros_like(weights)
        for _ in range(draws):
            for _, sources, targets in moves(labels, rate, rng, weights):
                np.add.at(counts, (sources, targets), 1)
        return counts / draws
