"""The outside rows of the suites' boards. They join as anyone's model does, through `export` and `import`."""

import json
import logging
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from scipy import sparse
from threadpoolctl import threadpool_limits

from leaderboards.outside_models import joined, logistic_scores, napkinxc_scores, tree_scores
from noisybench.contracts import Array, Matrix, Split
from noisybench.contracts.arrays import as_dense
from noisybench.grid.components import resolve
from noisybench.grid.expansion import PlannedCell, expand_cells
from noisybench.grid.request import Layer, Request
from noisybench.results.folder import ResultsFolder, current
from noisybench.results.records import RESULTS_VERSION, Cell, Record
from noisybench.results.tracks import CONTROL, Track
from noisybench.suites.definitions import Suite, read_request
from noisybench.suites.manifests import TASK_FILE
from noisybench.suites.score_files import SPLITS, Scale
from noisybench.suites.score_import import Entrant, import_export
from noisybench.suites.task_export import export
from noisybench_formats.rows import label_matrix, strings

logger = logging.getLogger("noisybench.leaderboards")

_SPARSE_BELOW = 0.1


@dataclass(frozen=True)
class OutsideRow:
    name: str
    scores: Callable[[Split, Split, Matrix], Matrix]
    scale: Scale
    tracks: tuple[Track, ...]

    def requests(self, suite: Suite) -> dict[str, Request]:
        """Its tasks by dataset, without the control."""
        found = {}
        for dataset, models in suite.within(self.tracks).items():
            request = read_request({"suite": suite.label, "datasets": [dataset], "methods": "bce"})
            ranked = Layer({"noise_model": [model for model in models if model != CONTROL]})
            found[dataset] = replace(request, layers=(*request.layers, ranked))
        return found

    def cells(self, planned: Iterable[PlannedCell]) -> list[Cell]:
        """Its own, from those of one of its requests."""
        return [each.cell.model_copy(update={"method": self.name}) for each in planned]

    def records(self, suite: Suite, dataset: str, folder: ResultsFolder) -> list[Record]:
        """Those that the folder has, if it has them all, or else new ones."""
        request = self.requests(suite)[dataset]
        own = (record for record in current(folder.records()) if record.display_name == self.name)
        kept = {record.cell: record for record in own if record.sources["harness"] == str(RESULTS_VERSION)}
        if kept.keys() >= {*(cells := self.cells(expand_cells(resolve(request), "cpu")))}:
            return [kept[cell] for cell in cells]
        logger.info("%s on %s", self.name, dataset)
        with tempfile.TemporaryDirectory() as work, threadpool_limits(1):
            tasks = Path(work) / "tasks"
            for task in export(request, tasks, with_trusted=False):
                self._score(task)
            return import_export(tasks, Entrant(self.name, self.scale), folder).records

    def _score(self, task: Path) -> None:
        names = tuple(json.loads((task / TASK_FILE).read_bytes())["labels"])
        paths = [task / f"{table}.parquet" for table in ("train", *SPLITS)]
        inputs = _alike([*map(_inputs, paths)])
        labelled = (pq.read_table(path, columns=["labels"])["labels"].to_pylist() for path in paths[:2])
        train, validation = (Split(own, label_matrix(rows, names)) for own, rows in zip(inputs, labelled, strict=False))
        scores = as_dense(self.scores(train, validation, joined(*inputs[1:])))
        for split, own in zip(SPLITS, np.split(scores, [len(validation)]), strict=True):
            np.save(task / f"{split}_scores.npy", own)


def _inputs(path: Path) -> Array:
    table = pq.read_table(path)
    if "text" in table.column_names:
        return strings(table["text"].to_pylist())
    return table["features"].combine_chunks().flatten().to_numpy().reshape(len(table), -1)


def _alike(inputs: list[Array]) -> list[Matrix]:
    """An export writes sparse features in full."""
    is_sparse = inputs[0].ndim == 2 and np.mean(inputs[0] != 0) < _SPARSE_BELOW
    return [sparse.csr_array(each, dtype=np.float32) for each in inputs] if is_sparse else inputs


OUTSIDE_ROWS = {
    "core-2": [
        OutsideRow("logistic-reference", logistic_scores, "logits", ("real", "injected")),
        OutsideRow("extra-trees", tree_scores, "probabilities", ("real",)),
    ],
    "many-labels-1": [OutsideRow("napkinxc", partial(napkinxc_scores, best=10), "probabilities", ("injected",))],
}
"""By the suite's label."""
