"""A cell's metrics, from the scores that it keeps: at first, and later for new metrics and thresholds."""

from collections.abc import Iterable, Mapping

import numpy as np

from noisybench.contracts import Array, Labels, Method, Scored
from noisybench.pipeline.draws import Draw
from noisybench.pipeline.scoring import choose_cutoff, measure, metric_source
from noisybench.results.folder import ResultsFolder
from noisybench.results.records import Header, Record
from noisybench.toolkit.rates import measured_rates


def tested(
    record: Record, draw: Draw, validation_scores: Array, test_scores: Array, cutoff: float, names: Iterable[str]
) -> tuple[Record, dict[str, Array]]:
    """The record with these logits' metrics and the draw's counts, and the arrays to keep beside it."""
    kept = {
        "test_scores": test_scores,
        "test_labels": np.packbits(draw.test_labels, axis=1),
        "validation_scores": validation_scores,
        "validation_labels": np.packbits(draw.validation_labels, axis=1),
        "train_counts": draw.clean.sum(axis=0),
    }
    found = {
        "cutoff": float(cutoff),
        "counts": _counts(draw),
        "draw": draw.checksum,
        "measured_noise": vars(measured_rates(draw.clean[~draw.trusted], draw.observed[~draw.trusted])),
    }
    return with_metrics(Record.model_validate(dict(record) | found), names, kept), kept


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


def _counts(draw: Draw) -> dict[str, int]:
    return {
        "train_rows": len(draw.train_rows),
        "trusted_rows": int(draw.trusted.sum()),
        "validation_rows": len(draw.validation_rows),
        "test_rows": len(draw.test_rows),
        "test_rows_without_label": int((~draw.test_labels.any(axis=1)).sum()),
        "labels_without_test_positive": int((~draw.test_labels.any(axis=0)).sum()),
    }
