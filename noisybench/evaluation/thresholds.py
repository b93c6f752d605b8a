"""Thresholds are probabilities to users, and logits inside: a sigmoid would tie large scores."""

import math

import numpy as np

from noisybench.contracts import Array, Labels
from noisybench.evaluation.classes import at_or_above_each_positive


def logit(probability: float) -> float:
    return math.log(probability) - math.log1p(-probability)


def sigmoid(value: float) -> float:
    return 0.5 * (1 + math.tanh(value / 2))


def best_cutoff(labels: Labels, scores: Array) -> float:
    """The one cutoff with the best micro-F1, midway between the scores on its two sides."""
    ordered, true, predicted = at_or_above_each_positive(labels.ravel(), scores.ravel())
    lowest_kept = len(ordered) - predicted[np.argmax(true / (predicted + len(true)))]
    below = float(ordered[lowest_kept - 1]) if lowest_kept else float(ordered[0]) - 1
    return (float(ordered[lowest_kept]) + below) / 2
