"""The audit's CSV files, written so that a spreadsheet opens them correctly."""

import csv
import itertools
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from noisybench.auditing.decision_files import PAIRS, WHOLE_ROWS
from noisybench.auditing.findings import Findings, LabelLine
from noisybench.auditing.listing import Listing
from noisybench.auditing.measuring import LabelShares, Share
from noisybench.auditing.prose import shortened
from noisybench.auditing.rows import Rows
from noisybench.auditing.sampling import Sample
from noisybench.contracts import Array, Labels
from noisybench.models.wording import UNFIT_FOR_A_PLAIN_LIST, id_cell
from noisybench.reports.escaping import printable, spreadsheet

if TYPE_CHECKING:
    import pandas as pd

_LINES_WITH_LONG_TEXTS = 10_000
_LONG_TEXT, _SHORT_TEXT = 5_000, 200
_LONGEST_CELL = 32_000
"""A spreadsheet's cell holds 32,767 characters."""
_OWN_COLUMNS = {"text", "image", "labels", "score", *PAIRS.required, *PAIRS.optional, *WHOLE_ROWS.required}


def cell(text: object) -> str:
    return spreadsheet(printable(str(text)))


def write_issues(path: Path, listing: Listing) -> None:
    rows = listing.rows
    names = [cell(name) for name in rows.names]

    def lines() -> Iterator[list[Any]]:
        for number, (index, label, given, flagged, score) in enumerate(listing.issues()):
            row, *others = _whereabouts(rows, index)
            verdict = [names[label], int(given), int(given != flagged), score]
            most = _LONG_TEXT if number < _LINES_WITH_LONG_TEXTS else _SHORT_TEXT
            content = _content(rows, listing.shown, index, most)
            yield [row, *verdict, *others, *content, "", rows.key(index, rows.names[label])]

    row, *others = _whereabouts_header(rows)
    content = _content_header(rows, listing.shown)
    _write(path, [row, "label", "given", "suggested", "score", *others, *content, "decision", "key"], lines())


def write_sample(path: Path, sample: Sample, truths: Mapping[int, Labels], shown: Mapping[str, Array]) -> None:
    """Rows that were checked already have their answers filled in."""
    rows = sample.rows
    as_lists = any(UNFIT_FOR_A_PLAIN_LIST.search(name) or name.casefold() in ("same", "none") for name in rows.names)

    def labels_cell(labels: Labels) -> str:
        names = [rows.names[label] for label in np.flatnonzero(labels)]
        return json.dumps(names, ensure_ascii=False) if as_lists else printable("|".join(names))

    def lines() -> Iterator[list[Any]]:
        for index in sample.order[: sample.size].tolist():
            answer = labels_cell(truths[index]) or "none" if index in truths else ""
            start = [*_whereabouts(rows, index), *_content(rows, shown, index, _LONGEST_CELL)]
            yield [*start, labels_cell(rows.labels[index]), answer, rows.key(index, sample.topic)]

    _write(path, [*_whereabouts_header(rows), *_content_header(rows, shown), "labels", "correct", "key"], lines())


def write_measured_shares(path: Path, lines: Iterable[LabelShares]) -> None:
    def cells(share: Share | None) -> list[float | None]:
        return [None] * len(Share._fields) if share is None else [round(value, 4) for value in share]

    header = ["label", *(f"{kind}_{field}" for kind in ("missing", "spurious") for field in Share._fields)]
    _write(path, header, ([cell(line.label), *cells(line.missing), *cells(line.spurious)] for line in lines))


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


def read_frame(path: Path) -> "pd.DataFrame":
    import pandas as pd

    texts = ("label", "file", "split", "id", "text", "image", "decision", "key")
    return pd.read_csv(path, converters=dict.fromkeys(texts, str))


def _content_header(rows: Rows, shown: Mapping[str, Array]) -> list[str]:
    kind = rows.data.dataset.kind
    others = [cell(f"{name} (shown)" if name.casefold() in _OWN_COLUMNS else name) for name in shown]
    return others if kind == "features" else [kind, *others]


def _content(rows: Rows, shown: Mapping[str, Array], index: int, most: int) -> list[str]:
    kind = rows.data.dataset.kind
    others = [id_cell(printable(shortened(values[index], most))) for values in shown.values()]
    if kind == "features":
        return others
    return [cell(shortened(rows.split.inputs[index], most if kind == "text" else _LONG_TEXT)), *others]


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
