"""What the report says in words: how each table was made, and what went wrong in it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from noisybench.reports.boards import Board
from noisybench.reports.captions import count, protocol_line, rules_line
from noisybench.reports.results_csv import UNDATED
from noisybench.reports.selection import grouped
from noisybench.results.records import Record


@dataclass(frozen=True)
class Trouble:
    kind: str
    """One of failed, skipped and warning."""
    method: str
    text: str
    cells: str
    traceback: str


def summary(boards: Sequence[Board]) -> str:
    records = [record for board in boards for record in board.records]
    statuses = Counter(record.status for record in records)
    unfinished = [f"{statuses[status]:,} {status}" for status in ("failed", "skipped") if statuses[status]]
    newest = [f"last written {written}" for written in _times(records)[-1:]]
    return " · ".join([count(len(boards), "table"), count(len(records), "cell"), *unfinished, *newest])


def names(boards: Sequence[Board]) -> list[str]:
    """Each title, with the rules that tell it from its namesakes."""
    rules = [protocol_line(board).split("; ") for board in boards]
    titles = [board.title for board in boards]
    named = []
    for title, own in zip(titles, rules, strict=True):
        alike = [other for other_title, other in zip(titles, rules, strict=True) if other_title == title]
        named.append("; ".join([title, *(rule for rule in own if not all(rule in other for other in alike))]))
    return named


def troubles(board: Board) -> list[Trouble]:
    """Failures first. Cells of one method with the same message share an entry."""
    found: dict[tuple[str, str, str], list[Record]] = defaultdict(list)
    for record in board.records:
        if record.status != "ok":
            found[record.status, record.display_name, record.reason].append(record)
        for warning in record.warnings:
            found["warning", record.display_name, warning].append(record)
    return [Trouble(*about, _cells(found[about]), found[about][0].traceback) for about in sorted(found)]


def protocol(board: Board) -> dict[str, str]:
    first = board.records[0]
    cell, data = first.cell, first.data
    labels = f": {data.labels:,} labels" if data.labels else ""
    rows = ", ".join(f"{number:,} {split}" for split, number in data.rows.items())
    shared = next((record for record in board.records if "own-network" not in record.marks), None)
    return {
        "Dataset": f"{cell.dataset}{labels}{f'; rows: {rows}' if rows else ''}",
        "Noise": _with_options(cell.noise_model, first, "noise_model") if cell.protocol.injected else "none injected",
        "Backbone": _with_options(cell.backbone, shared, "backbone") if shared else cell.backbone,
        "Rules": rules_line(board),
        "Seeds": ", ".join(map(str, board.seeds)),
    }


def provenance(board: Board) -> dict[str, str]:
    """Every value that some cell had."""
    values: dict[str, set[str]] = defaultdict(set)
    for record in board.records:
        for name, value in record.provenance.items():
            values[name].add(value)
    return {
        **{name: ", ".join(sorted(found)) for name, found in values.items()},
        "data hash": board.records[0].data.hash,
        "written": " to ".join(_times(board.records)) or "not known",
    }


def options(board: Board) -> list[tuple[str, str, str, str]]:
    """Each method's label, its resolved options, its recipe and the digests of its code."""
    return [
        (
            method,
            _listed(records[0].parameters.get("method", {})),
            _listed(records[0].parameters.get("recipe", {})),
            ", ".join(sorted({record.sources["method"][:8] for record in records})),
        )
        for method, records in sorted(grouped(board.records, lambda record: record.cell.method).items())
    ]


def _times(records: Iterable[Record]) -> list[str]:
    """The first and the last at which they were written, as far as these are known and differ."""
    times = sorted(record.written for record in records if record.written != UNDATED)
    return list(dict.fromkeys(f"{time:%Y-%m-%d %H:%M %Z}" for time in [*times[:1], *times[-1:]]))


def _with_options(label: str, record: Record, part: str) -> str:
    return ": ".join(filter(None, [label, _listed(record.parameters.get(part, {}))]))


def _listed(values: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{name}={str(value).lower() if isinstance(value, bool) else value}"
        for name, value in values.items()
        if value is not None
    )


def _cells(records: Iterable[Record]) -> str:
    return "; ".join(
        f"noise {noise:g}, seed{'s' * (len(same) > 1)} {', '.join(str(record.cell.seed) for record in same)}"
        for noise, same in sorted(grouped(records, lambda record: record.noise).items())
    )
