"""Boards as strict JSON, with unrounded numbers. docs/leaderboards.md describes the fields."""

import json
from collections.abc import Iterable
from typing import Any

from noisybench.reports.boards import Block, Board, Row
from noisybench.reports.captions import footnotes
from noisybench.reports.comparisons import Comparison
from noisybench.reports.detection import MEASURES
from noisybench.reports.rankings import Ranking, make_rankings
from noisybench.reports.statistics import Estimate

FORMAT_VERSION = 1


def render(boards: Iterable[Board]) -> str:
    boards = list(boards)
    document = {
        "format": FORMAT_VERSION,
        "boards": [_board(board) for board in boards],
        "rankings": [_ranking(ranking) for ranking in make_rankings(boards)],
    }
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def _board(board: Board) -> dict[str, Any]:
    first = board.records[0]
    return {
        "title": board.title,
        **first.cell.model_dump(include={"dataset", "backbone", "noise_model", "trusted", "protocol"}),
        "data": first.data.hash,
        "seeds": board.seeds,
        "metrics": board.metrics,
        "notes": footnotes(board),
        "blocks": [_block(block, board.metrics) for block in board.blocks],
    }


def _block(block: Block, metrics: Iterable[str]) -> dict[str, Any]:
    columns = {metric: (block.places(metric), block.comparisons(metric)) for metric in metrics}
    rows = [
        _about(row)
        | {
            "metrics": {
                metric: _score(row, metric, places.get(row.method), comparisons.get(row.method))
                for metric, (places, comparisons) in columns.items()
            },
            "detection": {each.name: _estimate(found) for each in MEASURES if (found := row.detection(each.name))},
        }
        for row in block.rows
    ]
    against = block.reference and block.reference.method
    return {"title": block.title, "noise": block.rows[0].records[0].noise, "against": against, "rows": rows}


def _about(row: Row) -> dict[str, Any]:
    return {
        "method": row.method,
        "name": row.name,
        "marks": row.marks,
        "status": row.status,
        "seeds": [record.cell.seed for record in row.finished],
    }


def _score(row: Row, metric: str, place: int | None, comparison: Comparison | None) -> dict[str, Any] | None:
    found = row.estimate(metric)
    if found is None:
        return None
    difference = comparison and _estimate(comparison.difference) | {
        "p": comparison.p,
        "p_holm": comparison.p_holm,
        "family": comparison.family,
        "verdict": comparison.verdict,
    }
    return _estimate(found) | {"values": list(row.values(metric).values()), "place": place, "difference": difference}


def _estimate(found: Estimate) -> dict[str, Any]:
    return {"mean": found.mean, "ci95": found.half_width, "n": found.seeds}


def _ranking(ranking: Ranking) -> dict[str, Any]:
    return {
        "title": ranking.title,
        "datasets": ranking.datasets,
        "methods_left_out": ranking.methods_left_out,
        "datasets_left_out": ranking.datasets_left_out,
        "rows": [{"name": each.name, "mean_rank": each.ranks, "mean": each.means} for each in ranking.standings],
    }
