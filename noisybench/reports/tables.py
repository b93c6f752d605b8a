"""Records and boards as rows of plain values, and as CSV."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

from noisybench.reports.boards import Board, measured_metrics
from noisybench.reports.escaping import spreadsheet
from noisybench.results.records import Record


def cell_rows(records: Sequence[Record]) -> list[dict[str, Any]]:
    """The rows of results.csv."""
    metrics = measured_metrics(records)
    ordered = sorted(records, key=lambda record: (*_settings(record).values(), record.cell.seed, record.key))
    return [
        {
            **_settings(record),
            "seed": record.cell.seed,
            "status": record.status,
            "seconds": record.seconds,
            **{metric: record.metrics.get(metric) for metric in metrics},
            **_protocol(record),
            "validation_score": record.validation_score,
            "marks": " ".join(record.marks),
            "reason": record.reason,
            "key": record.key,
        }
        for record in ordered
    ]


def board_rows(boards: Iterable[Board]) -> list[dict[str, Any]]:
    """One row for each method and rate: the mean of each metric, and half its 95% interval."""
    rows = []
    for board in boards:
        for row in board.rows:
            first = row.records[0]
            values = {**_settings(first), "name": row.name, "marks": " ".join(first.marks)}
            values |= {
                "status": "ok" if row.finished == row.records else row.status,
                "seeds": len(row.finished),
            }
            for metric in board.metrics:
                found = row.estimate(metric)
                values |= {metric: found and found.mean, f"{metric} ci95": found and found.half_width}
            rows.append(values | _protocol(first))
    return rows


def as_csv(rows: Sequence[dict[str, Any]]) -> str:
    text = io.StringIO()
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines: list[list[Any]] = [columns, *([row.get(column) for column in columns] for row in rows)]
    csv.writer(text, lineterminator="\n").writerows(
        [spreadsheet(value) if isinstance(value, str) else value for value in line] for line in lines
    )
    return text.getvalue()


def _settings(record: Record) -> dict[str, Any]:
    cell = record.cell
    return {
        "dataset": cell.dataset,
        "backbone": cell.backbone,
        "noise_model": cell.noise_model,
        "noise": record.noise,
        "trusted": cell.trusted,
        "method": cell.method,
    }


def _protocol(record: Record) -> dict[str, Any]:
    return {**record.cell.protocol.model_dump(), "data": record.data.hash[:8]}
