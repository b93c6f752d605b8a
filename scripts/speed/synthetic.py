"""Generated data of any shape, for benchmarks."""

import numpy as np
from scipy import sparse

from noisybench.contracts import Array, Dataset, Labels, Split


def skewed_labels(rows: int, labels: int, per_row: float, seed: int = 0) -> Labels:
    """A few common labels and a long tail, as in real tag sets."""
    rng = np.random.default_rng(seed)
    weights = 1 / (np.arange(labels) + 5)
    count = round(rows * per_row)
    matrix = np.zeros((rows, labels), bool)
    matrix[rng.integers(rows, size=count), rng.choice(labels, count, p=weights / weights.sum())] = True
    return matrix


def labels_and_scores(rows: int, labels: int) -> tuple[Labels, Array]:
    truth = skewed_labels(rows, labels, 3.2)
    scores = np.random.default_rng(1).standard_normal((rows, labels), dtype=np.float32)
    scores -= 3
    scores[truth] += 3
    return truth, scores


def dataset(rows: int, labels: int, per_row: float = 3.0, features: int = 512, test_rows: int = 500) -> Dataset:
    rng = np.random.default_rng(2)
    truth = skewed_labels(rows + test_rows, labels, per_row)
    inputs = sparse.csr_array(truth, dtype=np.float32) @ rng.standard_normal((labels, features), dtype=np.float32)
    everything = Split(inputs + 3 * rng.standard_normal(inputs.shape, dtype=np.float32), truth)
    names = tuple(map(str, range(labels)))
    return Dataset("features", names, everything.take(slice(rows)), everything.take(slice(rows, None)))
