"""`NoisyLabelClassifier`. Pickles of release 0.1 name this path."""

from noisybench.models.estimator import NoisyLabelClassifier

__all__ = ["NoisyLabelClassifier"]
