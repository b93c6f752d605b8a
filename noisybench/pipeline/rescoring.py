"""New metrics for finished cells, from the scores that they kept."""

from collections.abc import Iterable, Mapping

import numpy as np

from noisybench.contracts import Array, Scored
from noisybench.pipeline.scoring import measure, metric_source
from noisybench.results.folder import ResultsFolder
from noisybench.results.records import Record


def with_metrics(record: Record, names: Iterable[str], kept: Mapping[str, Array]) -> Record:
    """The record with these metrics measured on `kept`, the arrays of its scores file."""
    assert record.cutoff is not None
    names, scores = list(names), kept["test_scores"]
    labels = np.unpackbits(kept["test_labels"], axis=1, count=scores.shape[1]).view(bool)
    scored = Scored(labels, scores, record.cutoff, kept["train_counts"], record.counts["train_rows"])
    return record.model_copy(
        update={
            "metrics": record.metrics | measure(names, scored),
            "metric_sources": record.metric_sources | {name: metric_source(name) for name in names},
        }
    )


def completed(record: Record, names: Iterable[str], folder: ResultsFolder) -> Record | None:
    """The record with all these metrics up to date; None if that takes scores which it did not keep."""
    lacking = [name for name in names if record.metric_sources.get(name) != metric_source(name)]
    if not lacking:
        return record
    kept = folder.scores(record.key)
    return None if kept is None else with_metrics(record, lacking, kept)
