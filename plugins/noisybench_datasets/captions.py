"""Keeps a part of a dataset from passing for the whole."""

from dataclasses import replace

from noisybench.contracts import Dataset


def with_size_caption(dataset: Dataset, rows: int, noun: str, labels: int) -> Dataset:
    """Adds the size to the caption wherever it is not the published one."""
    sizes = [(sum(map(len, dataset.splits.values())), rows, noun), (len(dataset.label_names), labels, "labels")]
    parts = [
        f"{found:,} of {full:,} {what}" if found < full else f"{found:,} {what}, not the published {full:,}"
        for found, full, what in sizes
        if found != full
    ]
    return replace(dataset, caption=", ".join(filter(None, [dataset.caption, *parts])))
