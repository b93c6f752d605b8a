"""Sorts records into boards: one for each dataset and protocol, with a block of methods for each rate."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from noisybench.reports.statistics import Estimate, estimate
from noisybench.results.records import DEFAULT_METRICS, REFERENCE_METHOD, Record

K = TypeVar("K")

MARKS = {"trusted": "†", "regulators": "†", "rates": "‡", "matrix": "‡", "own-network": "§"}


@dataclass(frozen=True)
class Row:
    """One method at one rate, with a record for each seed."""

    records: list[Record]

    @cached_property
    def finished(self) -> list[Record]:
        return [record for record in self.records if record.status == "ok"]

    @property
    def method(self) -> str:
        return self.records[0].cell.method

    @property
    def marks(self) -> str:
        return "".join(sorted({MARKS[mark] for mark in self.records[0].marks}, key="†‡§".index))

    @property
    def name(self) -> str:
        return max(self.records, key=lambda record: record.written).display_name

    @property
    def status(self) -> str:
        """What to show in place of the numbers, if no seed has any."""
        return "failed" if any(record.status == "failed" for record in self.records) else "skipped"

    def estimate(self, metric: str) -> Estimate | None:
        values = [record.metrics.get(metric) for record in self.finished]
        present = [value for value in values if value is not None]
        return estimate(present) if present and len(present) == len(values) else None


@dataclass(frozen=True)
class Block:
    title: str
    rows: list[Row]

    def best(self, metric: str) -> set[str]:
        """The methods with the best mean as shown. A row that lost a seed is a lucky sample, and out."""
        whole = [row for row in self.rows if len(row.finished) == len(row.records)]
        means = {row.method: round(found.mean, 1) for row in whole if (found := row.estimate(metric))}
        top = max(means.values(), default=None)
        return {method for method, mean in means.items() if mean == top} if len(means) > 1 else set()


@dataclass(frozen=True)
class Board:
    records: list[Record]
    metrics: tuple[str, ...]

    @property
    def title(self) -> str:
        cell, data = self.records[0].cell, self.records[0].data
        caption = f" ({data.caption})" if data.caption else ""
        noise = f"{cell.noise_model} noise" if cell.protocol.injected else "labels as given"
        return f"{cell.dataset}{caption}: {noise}, backbone {cell.backbone}"

    @cached_property
    def blocks(self) -> list[Block]:
        by_rate = grouped(self.records, lambda record: (record.cell.rate == 0, record.noise))
        return [self._block(by_rate[rate]) for rate in sorted(by_rate)]

    @property
    def rows(self) -> list[Row]:
        return [row for block in self.blocks for row in block.rows]

    @property
    def seeds(self) -> list[int]:
        return sorted({record.cell.seed for record in self.records})

    def row_label(self, row: Row) -> str:
        short = 0 < len(row.finished) < len(self.seeds)
        count = f" ({len(row.finished)} of {len(self.seeds)} seeds)" if short else ""
        return f"{row.name}{' ' if row.marks else ''}{row.marks}{count}"

    def _block(self, records: list[Record]) -> Block:
        rows = [Row(seeds) for seeds in grouped(records, lambda record: record.cell.method).values()]
        rows.sort(key=lambda row: (row.method.partition("[")[0] != REFERENCE_METHOD, row.method))
        first = records[0]
        if not first.cell.protocol.injected:
            return Block("as given", rows)
        if first.cell.rate == 0:
            return Block("clean (ceiling)", rows)
        return Block(f"noise {first.noise:g}{' (measured)' if first.cell.rate is None else ''}", rows)


def make_boards(records: Iterable[Record], metrics: Sequence[str] | None = None) -> list[Board]:
    """`records` must be current: one for each cell."""

    def table(record: Record) -> tuple[Any, ...]:
        cell = record.cell
        return (
            cell.dataset,
            cell.backbone,
            cell.noise_model,
            cell.trusted,
            cell.protocol.model_dump_json(),
            record.data.hash,
        )

    tables = grouped(sorted(records, key=lambda record: (table(record), record.cell.seed)), table)
    return [Board(members, tuple(metrics or measured_metrics(members))) for members in tables.values()]


def measured_metrics(records: Iterable[Record]) -> list[str]:
    others = {name for record in records for name in record.metrics}.difference(DEFAULT_METRICS)
    return [*DEFAULT_METRICS, *sorted(others)]


def grouped(records: Iterable[Record], key: Callable[[Record], K]) -> dict[K, list[Record]]:
    groups: dict[K, list[Record]] = defaultdict(list)
    for record in records:
        groups[key(record)].append(record)
    return dict(groups)
