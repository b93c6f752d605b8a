"""What `data describe` says about a dataset."""

from typing import Any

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
        "labels_per_row": round(sum(counts.values()) / sum(rows.values()), 3),
        "labels": counts,
        "rare_labels": [name for name, count in counts.items() if count < RARE_BELOW],
        "labels_only_in_test": [name for name, count in in_test.items() if count == counts[name] > 0],
        "labels_not_in_test": [name for name, count in in_test.items() if not count],
        "similar_spellings": spellings,
        "merge_option": _merge_option(spellings),
    }


def _merge_option(spellings: list[list[str]]) -> str | None:
    """None also where a label holds the semicolon that parts the pairs."""
    pairs = [f"{name}:{commonest}" for commonest, *others in spellings for name in others]
    if not pairs or any(";" in pair for pair in pairs):
        return None
    return str(Spec("", {"label_map": ";".join(pairs)}))[1:-1]
