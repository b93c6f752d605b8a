"""The audit's CSV files, written so that a spreadsheet opens them correctly."""

import csv
import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from noisybench.auditing.findings import Findings, LabelLine
from noisybench.auditing.rows import Rows
from noisybench.contracts import Labels
from noisybench.models.wording import id_cell
from noisybench.reports.escaping import printable, spreadsheet

_LINES_WITH_LONG_TEXTS = 10_000
_LONG_TEXT, _SHORT_TEXT = 5_000, 200


def cell(text: object) -> str:
    return spreadsheet(printable(str(text)))


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}…"


def write_issues(path: Path, findings: Findings) -> None:
    rows, kind = findings.rows, findings.rows.data.dataset.kind
    names, shown = [cell(name) for name in rows.names], [] if kind == "features" else [kind]

    def lines() -> Iterator[list[Any]]:
        for number, (index, label, given, flagged, score) in enumerate(findings.issues()):
            most = _LONG_TEXT if number < _LINES_WITH_LONG_TEXTS or kind == "image" else _SHORT_TEXT
            row, *others = _whereabouts(rows, index)
            inputs = [cell(shortened(rows.split.inputs[index], most))] if shown else []
            verdict = [names[label], int(given), int(given != flagged), score]
            yield [row, *verdict, *others, *inputs, "", rows.key(index, label)]

    row, *others = _whereabouts_header(rows)
    _write(path, [row, "label", "given", "suggested", "score", *others, *shown, "decision", "key"], lines())


def write_label_shares(path: Path, findings: Findings) -> None:
    lines = (
        [cell(line.label), *(round(value, 4) if isinstance(value, float) else value for value in line[1:])]
        for line in findings.label_lines()
    )
    _write(path, LabelLine._fields, lines)


def write_plain_labels(path: Path, rows: Rows, labels: Labels) -> None:
    """Each row's labels as a JSON list, which needs no separator and starts no formula."""
    lines = (
        [*_whereabouts(rows, index), json.dumps([rows.names[j] for j in np.flatnonzero(row)], ensure_ascii=False)]
        for index, row in enumerate(labels)
    )
    _write(path, [*_whereabouts_header(rows), "labels"], lines)


def _whereabouts_header(rows: Rows) -> list[str]:
    return ["row", *([rows.part_column] if rows.part_column else []), *([] if rows.split.ids is None else ["id"])]


def _whereabouts(rows: Rows, index: int) -> list[object]:
    part = [cell(rows.parts[rows.part_of[index]])] if rows.part_column else []
    ids = [] if rows.split.ids is None else [id_cell(printable(str(rows.split.ids[index])))]
    return [rows.positions[index], *part, *ids]


def _write(path: Path, header: Sequence[str], lines: Iterable[Sequence[Any]]) -> None:
    # Without the byte-order mark, Excel does not take the file for UTF-8.
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        csv.writer(file).writerows(itertools.chain([header], lines))
