"""What `data describe` says about a dataset."""

from typing import Any

import numpy as np

from noisybench.contracts import Dataset
from noisybench.datasets.spellings import similar_labels
from noisybench.registry.specs import Spec

RARE_BELOW = 10


def describe(dataset: Dataset) -> dict[str, Any]:
    """Only what the data holds, so that equal data has one description, whatever its path or its format."""
    splits, counts = dataset.splits, dataset.positives
    in_test = dataset.with_splits({"train": dataset.test}).positives if dataset.test else {}
    rows = {name: len(split) for name, split in splits.items()}
    spellings = similar_labels(dataset)
    trusted = {name: int(split.trusted.sum()) for name, split in splits.items() if split.trusted is not None}
    return {
        "caption": dataset.caption,
        "kind": dataset.kind,
        "features": dataset.train.inputs.shape[1] if dataset.kind == "features" else None,
        "rows": rows,
        "unlabelled_rows": {name: int((~split.labels.any(axis=1)).sum()) for name, split in splits.items()},
        "trusted_rows": trusted,
        "has_noisy_labels": dataset.train.noisy_labels is not None,
        **({"noise": noise} if (noise := _real_noise(dataset)) else {}),
        "labels_per_row": round(sum(counts.values()) / sum(rows.values()), 3),
        "labels": counts,
        "rare_labels": [name for name, count in counts.items() if count < RARE_BELOW],
        "labels_only_in_test": [name for name, count in in_test.items() if count == counts[name] > 0],
        "labels_not_in_test": [name for name, count in in_test.items() if not count],
        "similar_spellings": spellings,
        "merge_option": _merge_option(spellings),
    }


def _real_noise(dataset: Dataset) -> dict[str, Any] | None:
    """Over the rows that have both labellings in full."""
    counts, rows = np.zeros((3, len(dataset.label_names)), int), 0
    for split in dataset.splits.values():
        if (noisy := split.noisy_labels) is not None and split.checked is None:
            counts += [labels.sum(axis=0) for labels in (split.labels, noisy, split.labels & noisy)]
            rows += len(split)
    if not rows:
        return None
    by_label = {name: _shares(*own) for name, own in zip(dataset.label_names, counts.T.tolist(), strict=True)}
    return {"rows": rows, **_shares(*counts.sum(axis=1).tolist()), "by_label": by_label}


def _shares(true: int, noisy: int, both: int) -> dict[str, float | None]:
    """Missing, of the true positives, and spurious, of the noisy ones; None where there are none."""
    totals = {"missing": true, "spurious": noisy}
    return {name: (total - both) / total if total else None for name, total in totals.items()}


def _merge_option(spellings: list[list[str]]) -> str | None:
    """None also where a label holds the semicolon that parts the pairs."""
    pairs = [f"{name}:{commonest}" for commonest, *others in spellings for name in others]
    if not pairs or any(";" in pair for pair in pairs):
        return None
    return str(Spec("", {"label_map": ";".join(pairs)}))[1:-1]
