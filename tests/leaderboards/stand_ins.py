"""Writes small made-up copies of rcv1, eurlex and nuswide, in their published layouts, for smoke runs.

From the repository's root: python -m tests.leaderboards.stand_ins FOLDER
"""

import sys
from pathlib import Path

import numpy as np

from tests.datasets.published import jpeg, write

ROWS, LABELS = {"train": 120, "test": 40}, 8
NAMES = np.array([f"topic{number}" for number in range(LABELS)])


def drawn(split):
    """Rows of one to three labels."""
    rng = np.random.default_rng(ROWS[split])
    return rng.permuted(np.arange(LABELS) <= rng.integers(3, size=(ROWS[split], 1)), axis=1)


def texts():
    def line(split, number, row):
        topics = " ".join(NAMES[row])
        return f"{split}{number}\t{topics}\tstory {split}{number} on {topics}\n"

    return {f"{split}.txt": "".join(line(split, *row) for row in enumerate(drawn(split))) for split in ROWS}


def images():
    files = {"ConceptsList/Concepts81.txt": "\n".join(NAMES)}
    for split, rows in ROWS.items():
        names = [f"{split}{number}.jpg" for number in range(rows)]
        files[f"ImageList/{split.title()}Imagelist.txt"] = "\n".join(names)
        files |= {f"Flickr/{name}": jpeg((2 * number, rows, 0)) for number, name in enumerate(names)}
        for name, column in zip(NAMES, drawn(split).T.astype(int), strict=True):
            files[f"Groundtruth/TrainTestLabels/Labels_{name}_{split.title()}.txt"] = "\n".join(map(str, column))
    return files


def write_stand_ins(folder):
    """Only where there is nothing yet, so that a real copy is never touched."""
    for name, files in {"rcv1": texts, "eurlex": texts, "nuswide": images}.items():
        if not (folder / name).exists():
            write(folder / name, files())


if __name__ == "__main__":
    write_stand_ins(Path(sys.argv[1]))
