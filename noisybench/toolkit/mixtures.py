"""The two-component mixture that small-loss methods fit."""

import warnings

import numpy as np

from noisybench.contracts import Array

_MOST_FITTED = 200_000


def high_component_posterior(values: Array, seed: int, iterations: int = 100) -> Array:
    """Each value's posterior for the Gaussian with the larger mean; zeros if the values are all equal.

    Of more than 200,000 values, a random 200,000 fix the five parameters.
    """
    if len(values) < 2 or values.min() == values.max():
        return np.zeros(len(values))
    # Imported here, so that planning a finished grid does not wait for scikit-learn.
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    column = values.reshape(-1, 1)
    sample = column
    if len(column) > _MOST_FITTED:
        sample = np.random.default_rng(seed).choice(column, _MOST_FITTED, replace=False)
    mixture = GaussianMixture(2, max_iter=iterations, tol=1e-2, reg_covar=5e-4, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mixture.fit(sample.astype(np.float64))
    high = mixture.means_.argmax()
    parts = np.split(column, range(_MOST_FITTED, len(column), _MOST_FITTED))
    return np.concatenate([mixture.predict_proba(part.astype(np.float64))[:, high] for part in parts])


def min_max(values: Array) -> Array:
    """Scale to [0, 1]; equal values become zeros."""
    if not len(values) or values.min() == values.max():
        return np.zeros_like(values)
    return (values - values.min()) / (values.max() - values.min())
