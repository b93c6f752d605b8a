"""A dataset ready for a grid: with a test split, groups of rows and a version."""

from dataclasses import dataclass, replace
from functools import cached_property

from noisybench.contracts import Array, Dataset, InputError, Split
from noisybench.pipeline.content import array_digest, row_digests, row_groups
from noisybench.registry.fingerprint import digest
from noisybench.results.records import DataSummary
from noisybench.toolkit.seeds import stream
from noisybench.toolkit.splitting import hold_out

TEST_SHARE = 0.25


@dataclass(frozen=True)
class Loaded:
    label: str
    dataset: Dataset

    @cached_property
    def digests(self) -> dict[str, Array]:
        return {name: row_digests(self.dataset.kind, split.inputs) for name, split in self.dataset.splits.items()}

    @cached_property
    def groups(self) -> Array:
        """Of the training split."""
        return row_groups(self.dataset.train, self.digests["train"])

    @cached_property
    def inputs_hash(self) -> str:
        rows = {name: array_digest(values) for name, values in self.digests.items()}
        return digest([self.dataset.kind, self.dataset.train.inputs.shape, rows])

    @cached_property
    def summary(self) -> DataSummary:
        dataset = self.dataset
        columns = {name: _columns_digest(split) for name, split in dataset.splits.items()}
        return DataSummary(
            hash=digest([self.inputs_hash, dataset.label_names, columns, array_digest(self.groups)]),
            caption=dataset.caption,
            labels=len(dataset.label_names),
            rows={name: len(split) for name, split in dataset.splits.items()},
            user_file=dataset.user_file,
        )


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


def _columns_digest(split: Split) -> list[str | None]:
    return [array_digest(column) for column in (split.labels, split.noisy_labels, split.trusted)]
