"""The random sample: an order of the rows, of which any first part is a random sample too."""

import hashlib
import itertools
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from noisybench.auditing.rows import Rows
from noisybench.auditing.settled import Decided, Settled
from noisybench.contracts import Array, Labels

_MOST_RELABELLED = 0.1
"""Of the errors that a sample showed."""


@dataclass(frozen=True)
class Sample:
    rows: Rows
    seed: int
    size: int
    """How many rows sample.csv holds. The served page goes on past them."""

    @cached_property
    def order(self) -> Array:
        """Of the untrusted rows. Each draws its place from its own id or input, and so keeps it in a changed file."""
        rows, copies, lots = self.rows, Counter[str](), []
        indices = np.flatnonzero(~rows.trusted)
        for index in indices.tolist():
            name = rows.id(index) or rows.digest(index)
            copies[name] += 1
            lots.append(hashlib.sha256(f"{self.seed} {copies[name]} {name}".encode()).digest()[:8])
        return indices[np.argsort(np.frombuffer(b"".join(lots), ">u8"), kind="stable")]

    @property
    def topic(self) -> str:
        """What a key of sample.csv holds in the place of a label."""
        return f"\nsample {self.seed}"

    def truths(self, settled: Settled) -> dict[int, Labels]:
        """By row, the labels found in checking it for this sample, whatever was decided on it as a suspect."""
        checks = settled.sampled(self.seed)
        return {index: _truth(self.rows, check) for index, check in checks.items() if not self.rows.trusted[index]}


def last_seed(settled: Settled) -> int | None:
    """Of the sample that was checked last."""
    seeds = (decided.entry.sample for decided in reversed(settled.decided.values()))
    return next((seed for seed in seeds if seed is not None), None)


def next_seed(settled: Settled, wanted: int) -> int:
    """A sample that is being checked goes on, for as long as it stands for the data."""
    if (last := last_seed(settled)) is not None and not _is_outdated(settled, last):
        return last
    used = {decided.entry.sample for decided in settled.decided.values()}
    return next(seed for seed in itertools.count(wanted) if seed not in used)


def _is_outdated(settled: Settled, seed: int) -> bool:
    """Whether its rows were relabelled since. Once mended, they no longer stand for the other rows."""
    entries = {index: check.entry for index, check in settled.sampled(seed).items()}
    relabelled = sum(len(set(settled.rows.label_names(index)) ^ set(entry.given)) for index, entry in entries.items())
    return relabelled > _MOST_RELABELLED * sum(len(set(entry.given) ^ set(entry.present)) for entry in entries.values())


def _truth(rows: Rows, check: Decided) -> Labels:
    truth = rows.labels[check.merged].copy()
    truth[check.columns] = check.values
    return truth
