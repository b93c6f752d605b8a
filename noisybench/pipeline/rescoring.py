"""New metrics and thresholds for finished cells, from the scores that they kept."""

from collections.abc import Iterable, Mapping

import numpy as np

from noisybench.contracts import Array, Labels, Method, Scored
from noisybench.pipeline.scoring import choose_cutoff, measure, metric_source
from noisybench.results.folder import ResultsFolder
from noisybench.results.records import Header, Record


def kept_split(kept: Mapping[str, Array], split: str) -> tuple[Labels, Array]:
    """The labels and the logits of "test" or "validation"."""
    scores = kept[f"{split}_scores"]
    return np.unpackbits(kept[f"{split}_labels"], axis=1, count=scores.shape[1]).view(bool), scores


def with_metrics(record: Record, names: Iterable[str], kept: Mapping[str, Array]) -> Record:
    """The record with these metrics measured on `kept`, the arrays of its scores file."""
    assert record.cutoff is not None
    names, (labels, scores) = list(names), kept_split(kept, "test")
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


def with_threshold(
    record: Record, header: Header, method: Method, names: Iterable[str], kept: Mapping[str, Array]
) -> Record:
    """The record of the same training under `header`'s threshold rule. Curves would take each epoch's scores."""
    cutoff = choose_cutoff(header.cell.protocol.threshold, method, *kept_split(kept, "validation"))
    anew = {"cutoff": cutoff, "metrics": {}, "metric_sources": {}, "curves": None}
    return with_metrics(record.under(header).model_copy(update=anew), names, kept)
