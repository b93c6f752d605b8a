"""How the MLP's learning rate, averaging and patience were chosen: python -m scripts.shared_recipe [METHOD ...]

It prints the mean mAP, and the mean epochs run, on a quarter of each training split that is held out with its clean
labels. The test splits are dropped, and the seeds are none of a board's.
"""

import itertools
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from noisybench import evaluate
from noisybench.contracts import Dataset, Predictor
from noisybench.datasets.loading import with_test_split
from noisybench.pipeline.protocol import fixed_threads
from noisybench.training.trainer import watched_by
from scripts.cells import StoredCell, make_cell, named_dataset

DATASETS = ("yeast", "digits", "reuters", "bibtex")
RATES, SEEDS = (0.0, 0.4), (10, 11)
RECIPES = (("off", 0.002), ("ema", 0.002), ("ema", 0.001), ("ema", 0.0005))
PATIENCES = (3, 5, 8, 25)


def without_test_split(name: str) -> Dataset:
    return with_test_split(name, replace(named_dataset(name), test=None))


def stopped(cell: StoredCell) -> Iterator[tuple[int, float, int]]:
    """For each patience, the mAP of the epoch that it would choose and the epochs that it would run."""
    held_out: dict[tuple[int, int], float] = {}

    def watch(training: int, epoch: int, predictor: Callable[[], Predictor]) -> None:
        held_out[training, epoch] = evaluate(cell.draw.test_labels, predictor()(cell.test_inputs), "mAP")["mAP"] or 0.0

    with fixed_threads(1), watched_by(watch):
        *earlier, last = cell.train().outcome.history
    scores, first = last["validation"], getattr(cell.method, "warmup", 0) if not earlier else 0
    if first is None:
        sys.exit("Give the method's warm-up, as in gce[warmup=5]: no epoch of it can be chosen.")
    for patience in PATIENCES:
        best = [first + int(np.argmax(scores[first : epoch + 1])) for epoch in range(first, len(scores))]
        ends = (index for index, chosen in enumerate(best) if first + index - chosen >= patience)
        end = next(ends, len(best) - 1)
        yield patience, held_out[len(earlier), best[end]], first + end + 1


def main(methods: list[str]) -> None:
    rows = []
    for name in DATASETS:
        dataset = without_test_split(name)
        for method, (averaging, rate), noise, seed in itertools.product(methods, RECIPES, RATES, SEEDS):
            backbone = f"mlp[averaging={averaging},learning_rate={rate},patience=0]"
            cell = make_cell(method, dataset, backbone, rate=noise, trusted=0.1, seed=seed, epochs=None)
            rows += [(name, noise, method, averaging, rate, *found) for found in stopped(cell)]
    recipe = ["method", "averaging", "learning rate", "patience"]
    table = pd.DataFrame(rows, columns=["dataset", "noise", *recipe[:3], "patience", "mAP", "epochs"])
    table["condition"] = table["dataset"] + " " + table["noise"].astype(str)
    by_dataset = table.pivot_table("mAP", recipe, "condition")
    by_dataset[["mean", "epochs"]] = table.groupby(recipe)[["mAP", "epochs"]].mean()
    print(by_dataset.round(1).to_string())


if __name__ == "__main__":
    main(sys.argv[1:] or ["bce"])
