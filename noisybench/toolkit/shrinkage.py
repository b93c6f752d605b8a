"""A logistic model of (row, label) pairs, which learns from the pairs how far to shrink each group of its weights.

A pair's log-odds are an offset, plus its terms times weights that all labels share, plus some of those terms and its
row's features times its label's weights. Each group of the latter has a Gaussian prior, whose spread moves towards
the one that makes the pairs likeliest (MacKay's evidence framework), so a group that explains nothing fades.

Shapes: P pairs, N rows, L labels, K terms, J terms with weights by label, D features.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit

from noisybench.contracts import Array, Labels

_NEWTON_STEPS = 12
_LEARNING_SPREADS = range(3, 10)
"""Not in the first steps, when the weights mean little, nor in the last, so that they settle."""
_INNER_STEPS = 15
_USUAL_SPREAD = 0.5
_DOUBT = 2.0
"""The usual spread counts as much as this many well-determined weights."""


@dataclass(frozen=True)
class Design:
    """Its weights are one flat array: K shared ones, then [J, L], then [D, L]."""

    pairs: Labels
    """[N, L]: the pairs that it holds, in the order of `np.nonzero`."""
    terms: Array
    """[K, P], each of about unit size."""
    by_label: int
    """J: the first terms also have a weight for each label."""
    features: Array
    """[N, D]."""

    def logits(self, weights: Array) -> Array:
        """[P], without the offset."""
        rows, labels = self._places
        shared, own = weights[: len(self.terms)], weights[len(self.terms) :].reshape(-1, self.pairs.shape[1])
        of_terms, of_features = own[: self.by_label], own[self.by_label :]
        logits = shared @ self.terms + np.einsum("jp,jp->p", self.terms[: self.by_label], of_terms.take(labels, axis=1))
        if self._scattered:
            return logits + np.einsum("pd,pd->p", self.features[rows], of_features.T[labels])
        return logits + (self.features @ of_features)[self.pairs]

    def pull(self, values: Array) -> Array:
        """The transpose of `logits`: [P] to one value for each weight."""
        labels, count = self._places[1], self.pairs.shape[1]
        by_label = [np.bincount(labels, term * values, count) for term in self.terms[: self.by_label]]
        if self._scattered:
            table = sparse.csr_array((values, self._places), shape=self.pairs.shape)
        else:
            table = np.zeros(self.pairs.shape, np.float32)
            table[self.pairs] = values
        return np.concatenate([self.terms @ values, *by_label, (self.features.T @ table).ravel()], dtype=np.float32)

    @cached_property
    def squared(self) -> "Design":
        return replace(self, terms=self.terms**2, features=self.features**2)

    @cached_property
    def _places(self) -> tuple[Array, ...]:
        return np.nonzero(self.pairs)

    @cached_property
    def _scattered(self) -> bool:
        """With a few pairs in a row, a product over all its labels would be mostly waste."""
        return self.terms.shape[1] < min(self.pairs.size / 32, 4 * len(self.pairs))


def fit_weights(design: Design, widths: Sequence[int], offset: Array, truth: Labels) -> Array:
    """The likeliest weights, by Newton's method. `widths` cuts the features into groups; the rest are [P]."""
    sizes = [len(design.terms), *(design.pairs.shape[1] * width for width in (*[1] * design.by_label, *widths))]
    starts = np.cumsum([0, *sizes[:-1]])
    weights, precision = np.zeros(sum(sizes), np.float32), np.full(sum(sizes), _USUAL_SPREAD**-2, np.float32)
    precision[: sizes[0]] = 1  # never learned: a few checks that all agree would set it free
    signs = np.where(truth, -1, 1).astype(np.float32)
    probe = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), len(truth))

    def cost(weights: Array, logits: Array) -> float:
        return float(np.logaddexp(0, signs * logits).sum(dtype=float) + weights**2 @ precision / 2)

    logits = offset
    for step in range(_NEWTON_STEPS if len(truth) else 0):
        chance = expit(logits)
        curvature = chance * (1 - chance)
        if step in _LEARNING_SPREADS:
            # How many of each group's weights the pairs determine: a trace, estimated with one random probe.
            noise = design.pull(np.sqrt(curvature) * probe)
            determined = np.add.reduceat(noise * _solve(design, curvature, precision, noise), starts).clip(0)
            by_group = (determined + _DOUBT) / (np.add.reduceat(weights**2, starts) + _DOUBT * _USUAL_SPREAD**2)
            precision[sizes[0] :] = np.repeat(by_group[1:], sizes[1:])
        move = _solve(design, curvature, precision, design.pull(truth - chance) - precision * weights)
        shift, before, length = design.logits(move), cost(weights, logits), 1.0
        while length > 1e-4 and cost(weights + length * move, logits + length * shift) > before:
            length /= 2
        weights, logits = weights + length * move, logits + length * shift
    return weights


def _solve(design: Design, curvature: Array, precision: Array, pull: Array) -> Array:
    """The cost's Hessian, inverted and applied to `pull`, by conjugate gradients."""
    kinds = len(design.terms)
    # The shared terms are nearly collinear, so their block is inverted exactly.
    shared = np.linalg.inv(design.terms * curvature @ design.terms.T + np.diag(precision[:kinds]))
    diagonal = design.squared.pull(curvature) + precision

    def hessian(move: Array) -> Array:
        return design.pull(curvature * design.logits(move)) + precision * move

    def rough_inverse(pull: Array) -> Array:
        return np.concatenate([shared @ pull[:kinds], pull[kinds:] / diagonal[kinds:]])

    exact, rough = (LinearOperator((len(pull),) * 2, apply, dtype=np.float32) for apply in (hessian, rough_inverse))
    return cg(exact, pull, rtol=3e-2, maxiter=_INNER_STEPS, M=rough)[0]
