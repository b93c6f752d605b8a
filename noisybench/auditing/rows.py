"""Every row of a dataset as one training split, and where each row came from."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import numpy as np
from scipy import sparse

from noisybench.contracts import Array, DatasetSource, Format, InputError, Labels, Split
from noisybench.datasets.content import array_digest
from noisybench.datasets.loading import Loaded, read
from noisybench.registry.catalogue import Named
from noisybench.registry.fingerprint import digest

Stamps: TypeAlias = dict[Path, tuple[int, int]]


@dataclass(frozen=True)
class Rows:
    """An index counts the merged rows. Users know a row by its part and its position in that."""

    source: Named[DatasetSource]
    data: Loaded
    parts: tuple[str, ...]
    """The names of the files, or else of the splits."""
    files: tuple[Path, ...]
    """One for each part, or none."""
    part_of: Array
    positions: Array
    stamps: Stamps
    """Of the source's files, from just before they were read."""

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def split(self) -> Split:
        return self.data.dataset.train

    @property
    def labels(self) -> Labels:
        return self.split.labels

    @property
    def names(self) -> tuple[str, ...]:
        return self.data.dataset.label_names

    @cached_property
    def trusted(self) -> Labels:
        return np.zeros(len(self), bool) if self.split.trusted is None else self.split.trusted.astype(bool)

    @property
    def part_column(self) -> str | None:
        """The name of the column that tells the parts apart, if there are several."""
        return None if len(self.parts) == 1 else "file" if self.files else "split"

    @property
    def version(self) -> str:
        """Changes with any input or label, and with the order of the rows."""
        return digest([self.data.profile.summary.hash, array_digest(self.part_of), array_digest(self.positions)])

    @cached_property
    def index_of(self) -> dict[tuple[int, int], int]:
        """By part and position."""
        return dict(
            zip(zip(self.part_of.tolist(), self.positions.tolist(), strict=True), range(len(self)), strict=True)
        )

    def key(self, index: int, label: int) -> str:
        """Ties a line of a review to its pair and to the row's input. The letter keeps it text in a spreadsheet."""
        pair = f"{self.part_of[index]} {self.positions[index]} {self.names[label]}".encode(errors="replace")
        return "k" + hashlib.sha256(self.data.digests["train"][index] + pair).hexdigest()[:10]

    def have_changed(self) -> bool:
        """Whether the source would now give other rows or labels."""
        try:
            return _stamps(self.source) != self.stamps and read_rows(self.source).version != self.version
        except InputError:
            return True


def input_paths(source: Named[DatasetSource]) -> list[Path]:
    reader = source.component
    own = [reader.path, *reader.split_files().values()] if isinstance(reader, Format) else []
    return [*own, *(reader.origins() or ())]


def read_rows(source: Named[DatasetSource]) -> Rows:
    stamps, dataset = _stamps(source), read(source)
    splits = [split.numbered() for split in dataset.splits.values()]
    known = source.component.split_files() if isinstance(source.component, Format) else {}
    files = tuple(known[name] for name in dataset.splits) if known.keys() == dataset.splits.keys() else ()
    merged, parts = _joined(splits), tuple(file.name for file in files) or tuple(dataset.splits)
    part_of = np.repeat(np.arange(len(splits)), [len(split) for split in splits])
    assert merged.positions is not None
    # The splits of one file go back into its order, so that a split column changes no result.
    if len(known) == 1 < len(splits) and len(np.unique(merged.positions)) == len(merged):
        merged, files, part_of = merged.take(np.argsort(merged.positions)), (known["train"],), np.zeros_like(part_of)
        parts = (files[0].name,)
    whole = Loaded(source.label, replace(dataset, train=merged, validation=None, test=None))
    return Rows(source, whole, parts, files, part_of, np.asarray(merged.positions), stamps)


def _stamps(source: Named[DatasetSource]) -> Stamps:
    return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in input_paths(source) if path.is_file()}


def _joined(splits: Sequence[Split]) -> Split:
    if len(splits) == 1:
        return splits[0]

    def column(name: str, blank: Array) -> Array | None:
        """`blank` fills the rows of a split that lacks the column."""
        own = [getattr(split, name) for split in splits]
        blanks = np.split(blank, np.cumsum([len(split) for split in splits]))
        if all(values is None for values in own):
            return None
        return np.concatenate([blanks[number] if values is None else values for number, values in enumerate(own)])

    inputs, count = [split.inputs for split in splits], sum(map(len, splits))
    return Split(
        sparse.csr_array(sparse.vstack(inputs)) if any(map(sparse.issparse, inputs)) else np.concatenate(inputs),
        np.concatenate([split.labels for split in splits]),
        groups=column("groups", np.array([f" alone {row}" for row in range(count)], object)),
        trusted=column("trusted", np.zeros(count, bool)),
        ids=column("ids", np.full(count, "", object)),
        positions=column("positions", np.arange(count)),
    )
