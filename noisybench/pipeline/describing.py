"""What `data describe` says about a dataset."""

from typing import Any

import numpy as np

from noisybench.contracts import Dataset


def describe(label: str, dataset: Dataset) -> dict[str, Any]:
    splits = dataset.splits
    positives = np.sum([split.labels.sum(axis=0) for split in splits.values()], axis=0)
    rows = {name: len(split) for name, split in splits.items()}
    return {
        "name": label,
        "caption": dataset.caption,
        "kind": dataset.kind,
        "features": dataset.train.inputs.shape[1] if dataset.kind == "features" else None,
        "rows": rows,
        "unlabelled_rows": {name: int((~split.labels.any(axis=1)).sum()) for name, split in splits.items()},
        "labels_per_row": round(float(positives.sum()) / sum(rows.values()), 3),
        "labels": dict(zip(dataset.label_names, positives.tolist(), strict=True)),
    }
