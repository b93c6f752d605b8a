"""What the readers of all users' files share: the options that tidy labels."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from noisybench.contracts import Dataset, Format, InputError, Labels, option
from noisybench_datasets.formats.label_maps import map_file, read_label_map
from noisybench_datasets.formats.wording import counted, listed


class FileFormat(Format):
    """A subclass defines `accepts` and `read`."""

    label_map: str | None = option(None, "Renames and merges labels: old:new;old:new, or a CSV file of such pairs")
    min_count: int = option(0, "Leaves out labels with fewer positives than this, over all splits", ge=0)
    unlabelled: Literal["negative", "ignore"] = option(
        "negative", "A row with no label is a negative for every label, or is left out"
    )

    @abstractmethod
    def read(self) -> Dataset:
        """The data as it is in the file."""

    def origins(self) -> list[Path]:
        return [self.path, *([path] if self.label_map and (path := map_file(self.label_map)) else [])]

    def load(self) -> Dataset:
        dataset = replace(self.read(), user_file=True)
        # First, because a row that only loses its labels below has been labelled.
        if self.unlabelled == "ignore":
            dataset = _without_unlabelled(dataset)
        if self.label_map:
            dataset = _mapped(dataset, read_label_map(self.label_map, dict.fromkeys(dataset.label_names)))
        if self.min_count:
            dataset = _without_rare(dataset, self.min_count, self.path)
        return dataset


def _without_unlabelled(dataset: Dataset) -> Dataset:
    kept = {name: split.take(np.flatnonzero(split.labels.any(axis=1))) for name, split in dataset.splits.items()}
    lost = sum(map(len, dataset.splits.values())) - sum(map(len, kept.values()))
    note = f"unlabelled=ignore left out {counted(lost, 'row')} with no label."
    return dataset.with_splits(kept, note)


def _mapped(dataset: Dataset, renamed: Mapping[str, str]) -> Dataset:
    changed = [old for old, new in renamed.items() if old != new]
    after = len({renamed.get(name, name) for name in dataset.label_names} - {""})
    note = f"label_map changed {listed(changed) or 'nothing'}: {len(dataset.label_names):,} labels became {after:,}."
    return _relabelled(dataset, renamed, note)


def _without_rare(dataset: Dataset, least: int, path: Path) -> Dataset:
    counts = dataset.positives
    rare = [name for name, count in counts.items() if count < least]
    if rare and len(rare) == len(counts):
        raise InputError(f"{path}: min_count={least} leaves no label; the largest count is {max(counts.values()):,}.")
    note = f"min_count={least} left out {counted(len(rare), 'label')}{': ' if rare else ''}{listed(rare)}."
    return _relabelled(dataset, dict.fromkeys(rare, ""), note)


def _relabelled(dataset: Dataset, renamed: Mapping[str, str], note: str) -> Dataset:
    targets = [renamed.get(name, name) for name in dataset.label_names]
    # A sorted list stays sorted, so the result equals that of a file corrected by hand.
    was_sorted = list(dataset.label_names) == sorted(dataset.label_names)
    names = list(dict.fromkeys(filter(None, sorted(targets) if was_sorted else targets)))
    column_of = {name: column for column, name in enumerate(names)}

    def merged(labels: Labels) -> Labels:
        result = np.zeros((len(labels), len(names)), dtype=bool)
        for source, target in enumerate(targets):
            if target:
                result[:, column_of[target]] |= labels[:, source].astype(bool, copy=False)
        return result

    splits = {
        name: replace(
            split,
            labels=merged(split.labels),
            noisy_labels=None if split.noisy_labels is None else merged(split.noisy_labels),
        )
        for name, split in dataset.splits.items()
    }
    return replace(dataset.with_splits(splits, note), label_names=tuple(names))
