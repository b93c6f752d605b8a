"""Reads and checks a dataset, and gives it what a grid needs: a test split, groups of rows and a version."""

from dataclasses import replace
from functools import cached_property

from noisybench.contracts import Array, Dataset, DatasetSource, InputError, InputKind, Split
from noisybench.datasets.checks import checked
from noisybench.datasets.content import array_digest, row_digests, row_groups
from noisybench.datasets.outliers import outlier_notes
from noisybench.datasets.spellings import similar_labels
from noisybench.registry.catalogue import Named
from noisybench.registry.fingerprint import digest
from noisybench.results.records import DataSummary, Frozen
from noisybench.toolkit.seeds import stream
from noisybench.toolkit.splitting import hold_out

TEST_SHARE = 0.25


class Profile(Frozen):
    """All that planning a grid needs to know about a dataset."""

    summary: DataSummary
    kind: InputKind
    label_names: tuple[str, ...]
    notes: tuple[str, ...]
    trusted_share: float
    """Of the training rows, by the dataset's own trusted column."""
    inputs_key: str
    """Equal for datasets whose encoded inputs are equal."""
    has_checked_pairs: bool = False
    naming_key: str = ""
    """Of the rows' ids and places in their file, which the data's hash leaves out."""


class Loaded:
    def __init__(self, label: str, dataset: Dataset) -> None:
        self.label, self._dataset = label, dataset

    @property
    def dataset(self) -> Dataset:
        return self._dataset

    @cached_property
    def digests(self) -> dict[str, Array]:
        return {name: row_digests(self.dataset.kind, split.inputs) for name, split in self.dataset.splits.items()}

    @cached_property
    def groups(self) -> Array:
        """Of the training split."""
        return row_groups(self.dataset.train, self.digests["train"])

    @cached_property
    def profile(self) -> Profile:
        dataset, splits = self.dataset, self.dataset.splits
        rows = {name: array_digest(values) for name, values in self.digests.items()}
        inputs = digest([dataset.kind, dataset.train.inputs.shape, rows])
        columns = {name: _columns_digest(split) for name, split in splits.items()}
        # Encoded images may be their paths, which equal content does not fix.
        paths = [split.inputs.tolist() for split in splits.values()] if dataset.kind == "image" else None
        summary = DataSummary(
            hash=digest([inputs, dataset.label_names, columns, array_digest(self.groups)]),
            caption=dataset.caption,
            labels=len(dataset.label_names),
            rows={name: len(split) for name, split in splits.items()},
            user_file=dataset.user_file,
        )
        return Profile(
            summary=summary,
            kind=dataset.kind,
            label_names=dataset.label_names,
            notes=dataset.notes,
            trusted_share=0.0 if dataset.train.trusted is None else float(dataset.train.trusted.mean()),
            inputs_key=digest([inputs, paths]),
            naming_key=digest([_naming(split) for split in splits.values()]),
            has_checked_pairs=dataset.train.checked is not None and bool(dataset.train.checked.any()),
        )


def read(source: Named[DatasetSource]) -> Dataset:
    """The dataset as its plugin gives it, which may be without a test split."""
    dataset = source.component.load()
    try:
        dataset = checked(dataset)
    except InputError as error:
        raise InputError(f"{source.label}: {error}") from None
    notes = outlier_notes(dataset)
    if groups := similar_labels(dataset):
        first, second, *_ = groups[0]
        notes.append(
            f"Near-identical spellings, such as {first!r} and {second!r}, are separate labels. "
            "`noisybench data describe` lists them, with the label_map option that merges them."
        )
    return dataset.with_splits(dataset.splits, *notes)


def with_test_split(label: str, dataset: Dataset) -> Dataset:
    """A dataset that has no test split gets the same one in every run, whatever the seed."""
    if dataset.test is not None:
        return dataset
    rows = dataset.train
    held = hold_out(row_groups(rows, row_digests(dataset.kind, rows.inputs)), TEST_SHARE, stream(0, "test"))
    if not held.any():
        raise InputError(f"{label}: all its rows are duplicates or share a group, so none can be held out.")
    note = f"It has no test split, so a fixed {held.sum():,} of its {len(rows):,} rows are held out."
    return replace(dataset, train=rows.take(~held), test=rows.take(held), notes=(*dataset.notes, note))


def _naming(split: Split) -> list[str | None]:
    return [None if split.ids is None else digest(list(map(str, split.ids))), array_digest(split.positions)]


def _columns_digest(split: Split) -> list[str | None]:
    columns = [split.labels, split.noisy_labels, split.trusted, *([] if split.checked is None else [split.checked])]
    return [array_digest(column) for column in columns]
