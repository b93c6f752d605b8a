"""Records and boards as rows of plain values, and as CSV."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

from noisybench.reports.boards import Board, measured_metrics
from noisybench.reports.comparisons import Comparison
from noisybench.reports.detection import MEASURES
from noisybench.reports.escaping import spreadsheet
from noisybench.reports.rankings import make_rankings
from noisybench.reports.statistics import Estimate
from noisybench.results.records import Record

COUNTS = ("test_rows", "test_rows_without_label", "labels_without_test_positive")
CODE_PARTS = ("method", "backbone", "noise_model", "harness")
NOISE_SIDES = ("missing", "spurious")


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
            "name": record.display_name,
            "processor_seconds": record.processor_seconds,
            "model_size": record.model_size,
            **{detection_column(measure.name): record.detection.get(measure.name) for measure in MEASURES},
            "rate": record.cell.rate,
            "caption": record.data.caption,
            "labels": record.data.labels,
            **{name: record.counts.get(name) for name in COUNTS},
            **{f"measured {side}": record.measured_noise.get(side) for side in NOISE_SIDES},
            "data_hash": record.data.hash,
            **{f"code {part}": record.sources.get(part) for part in CODE_PARTS},
        }
        for record in ordered
    ]


def board_rows(boards: Iterable[Board]) -> list[dict[str, Any]]:
    """One row for each method and rate: means with half their 95% intervals, differences, ranks and detection."""
    boards = list(boards)
    ranked = _ranks(boards)
    rows = []
    for board in boards:
        for block in board.blocks:
            comparisons = {metric: block.comparisons(metric) for metric in board.metrics}
            for row in block.rows:
                first = row.records[0]
                values = {**_settings(first), "name": row.name, "marks": " ".join(row.marks)}
                values |= {"status": row.status, "seeds": len(row.finished)}
                for metric in board.metrics:
                    values |= _estimate(metric, row.estimate(metric))
                values |= {**_protocol(first), "against": block.reference and block.reference.method}
                for metric in board.metrics:
                    values |= _comparison(metric, comparisons[metric].get(row.method))
                for measure in MEASURES:
                    values |= _estimate(detection_column(measure.name), row.detection(measure.name))
                rows.append(values | ranked.get(id(row), {}))
    return rows


def detection_column(measure: str) -> str:
    return f"detection {measure}"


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


def _estimate(name: str, found: Estimate | None) -> dict[str, Any]:
    return {name: found and found.mean, f"{name} ci95": found and found.half_width}


def _comparison(metric: str, found: Comparison | None) -> dict[str, Any]:
    return _estimate(f"{metric} difference", found.difference if found else None) | {
        f"{metric} pairs": found and found.difference.seeds,
        f"{metric} p_holm": found and found.p_holm,
        f"{metric} verdict": found and found.verdict,
    }


def _ranks(boards: Sequence[Board]) -> dict[int, dict[str, Any]]:
    """By the id of each row that went into a mean rank."""
    return {
        id(row): {"ranked over": "; ".join(ranking.datasets)}
        | {f"{metric} mean rank": rank for metric, rank in standing.ranks.items()}
        for ranking in make_rankings(boards)
        for standing in ranking.standings
        for row in standing.rows
    }
