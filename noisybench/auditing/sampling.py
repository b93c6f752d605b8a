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


def outdated(settled: Settled, seed: int) -> bool:
    """Whether that sample's rows were relabelled since. Once mended, they no longer stand for the other rows."""
    rows, checks = settled.rows, [check.entry for check in settled.sampled(seed).values()]
    now = (set(rows.label_names(index)) for index in settled.sampled(seed))
    relabelled = sum(len(labels ^ set(entry.given)) for labels, entry in zip(now, checks, strict=True))
    return relabelled > _MOST_RELABELLED * sum(len(set(entry.given) ^ set(entry.present)) for entry in checks)


def next_seed(settled: Settled, earlier: int | None, wanted: int) -> int:
    """A sample that is being checked goes on, for as long as it stands for the data."""
    if earlier is not None and settled.sampled(earlier) and not outdated(settled, earlier):
        return earlier
    used = {decided.entry.sample for decided in settled.decided.values()}
    return next(seed for seed in itertools.count(wanted) if seed not in used)


def _truth(rows: Rows, check: Decided) -> Labels:
    truth = rows.labels[check.merged].copy()
    truth[check.columns] = check.values
    return truth
