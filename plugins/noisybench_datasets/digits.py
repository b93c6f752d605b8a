"""Mosaics composed from scikit-learn's handwritten digits (Alpaydin and Kaynak, UCI, 1998).

A mosaic has four 8×8 slots, and its labels are the digits in them. Low digits are commoner, and
neighbouring digits likelier together, so that labels are unbalanced and correlated as in real data.
"""

from importlib.metadata import distribution
from pathlib import Path

import numpy as np

from noisybench.contracts import Array, Dataset, DatasetSource, Split

_SLOTS, _DIGITS = 4, 10
_DIGITS_PER_ROW = (0.25, 0.35, 0.25, 0.15)
_FREQUENCY = 0.85 ** np.arange(_DIGITS)
_NEIGHBOUR_BOOST = 3.0
_TRAIN_ROWS, _TEST_ROWS = 4000, 1500
_TRAIN_IMAGE_SHARE = 0.7


class Digits(DatasetSource):
    def origins(self) -> list[Path]:
        return [Path(str(distribution("scikit-learn").locate_file("sklearn/datasets/data/digits.csv.gz")))]

    def load(self) -> Dataset:
        from sklearn.datasets import load_digits

        images, digits = load_digits(return_X_y=True)
        rng = np.random.default_rng(0)
        for_training = rng.permutation(len(images)) < _TRAIN_IMAGE_SHARE * len(images)
        return Dataset(
            "features",
            tuple(map(str, range(_DIGITS))),
            train=compose(images[for_training], digits[for_training], _TRAIN_ROWS, rng),
            test=compose(images[~for_training], digits[~for_training], _TEST_ROWS, rng),
            caption="composed mosaics",
        )


def compose(images: Array, digits: Array, rows: int, rng: np.random.Generator) -> Split:
    counts = 1 + rng.choice(_SLOTS, rows, p=_DIGITS_PER_ROW)
    slots = rng.permuted(np.tile(np.arange(_SLOTS), (rows, 1)), axis=1)
    by_digit, available = np.argsort(digits, kind="stable"), np.bincount(digits)
    starts = np.cumsum(available) - available
    labels = np.zeros((rows, _DIGITS), bool)
    mosaics = np.zeros((rows, _SLOTS, images.shape[1]), np.float32)
    for turn in range(_SLOTS):
        filling = np.flatnonzero(counts > turn)
        chosen = _next_digits(labels[filling], rng)
        labels[filling, chosen] = True
        mosaics[filling, slots[filling, turn]] = images[by_digit[starts[chosen] + rng.integers(available[chosen])]]
    return Split(mosaics.reshape(rows, -1), labels)


def _next_digits(present: Array, rng: np.random.Generator) -> Array:
    beside_one = np.roll(present, 1, axis=1) | np.roll(present, -1, axis=1)
    weights = (_FREQUENCY * np.where(beside_one, _NEIGHBOUR_BOOST, 1.0) * ~present).cumsum(axis=1)
    return (weights > rng.random((len(present), 1)) * weights[:, -1:]).argmax(axis=1)
