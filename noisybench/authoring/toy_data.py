"""Small datasets that are easy to learn."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from noisybench.contracts import Dataset, InputKind, Matrix, Split

_TEST_ROWS = 60
_FEATURES = 12


def toy_dataset(kind: InputKind = "features", rows: int = 160, labels: int = 5, seed: int = 0) -> Dataset:
    """Each label adds its own direction, or its own word, to the input."""
    rng = np.random.default_rng(seed)
    total = rows + _TEST_ROWS
    truth = rng.random((total, labels)) < 0.3
    if kind == "features":
        inputs = truth @ rng.normal(size=(labels, _FEATURES)) + 0.3 * rng.normal(size=(total, _FEATURES))
    else:
        sentences = [
            [f"topic{j}" for j in np.flatnonzero(row)] + [f"w{n}" for n in rng.integers(30, size=4)] for row in truth
        ]
        inputs = np.array([" ".join(rng.permutation(words)) for words in sentences], dtype=object)
    everything = Split(inputs, truth)
    names = tuple(f"label{j}" for j in range(labels))
    return Dataset(kind, names, everything.take(slice(rows)), everything.take(slice(rows, None)))


def toy_data(kind: InputKind, folder: Path, rows: int = 100, labels: int = 5) -> Dataset:
    """Of any kind. Images are the features drawn as four pixels, and go into `folder`."""
    if kind != "image":
        return toy_dataset(kind, rows, labels)

    def drawn(name: str, features: Matrix) -> Matrix:
        paths = [str(folder / f"{labels}-{name}-{row}.png") for row in range(len(features))]
        for path, values in zip(paths, features, strict=True):
            Image.fromarray((128 + 32 * values).clip(0, 255).astype(np.uint8).reshape(2, 2, 3)).save(path)
        return np.array(paths, dtype=object)

    return replace(with_inputs(toy_dataset("features", rows, labels), drawn), kind=kind)


def with_inputs(dataset: Dataset, convert: Callable[[str, Matrix], Matrix]) -> Dataset:
    """`convert` takes each split's name and inputs."""
    splits = dataset.splits.items()
    return dataset.with_splits({name: replace(split, inputs=convert(name, split.inputs)) for name, split in splits})
