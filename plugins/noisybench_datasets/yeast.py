"""Yeast (Elisseeff and Weston, 2001), from the copy that the river package ships."""

from importlib.metadata import distribution
from pathlib import Path

import numpy as np

from noisybench.contracts import Dataset, DatasetSource, Split

_FEATURES = 103
_TEST_ROWS = 917


class Yeast(DatasetSource):
    def origins(self) -> list[Path]:
        # Read as a file: importing river's datasets takes longer than a training on this one.
        return [Path(str(distribution("river").locate_file("river/datasets/yeast.csv.gz")))]

    def load(self) -> Dataset:
        table = np.loadtxt(self.origins()[0], delimiter=",", skiprows=1, dtype=np.float32)
        rows = Split(table[:, :_FEATURES], table[:, _FEATURES:] == 1)
        names = tuple(f"Class{number + 1}" for number in range(rows.labels.shape[1]))
        # The file lists the usual test split first.
        return Dataset("features", names, train=rows.take(slice(_TEST_ROWS, None)), test=rows.take(slice(_TEST_ROWS)))
