"""The words around a board's numbers, the same in every format."""

from collections.abc import Iterator

from noisybench.reports.boards import Board, grouped
from noisybench.results.records import Protocol

_MARK_MEANINGS = {"†": "uses trusted rows", "‡": "uses the true noise", "§": "brings its own network"}


def protocol_line(board: Board) -> str:
    first = board.records[0]
    protocol, seeds = first.cell.protocol, len(board.seeds)
    parts = [
        f"{seeds} seed{'s' * (seeds > 1)}",
        f"{100 * first.cell.trusted:g}% trusted",
        f"{protocol.epochs} epochs" if protocol.epochs else "",
        _selection(protocol),
        _threshold(protocol),
        f"validation share {protocol.validation:g}" if protocol.validation != Protocol().validation else "",
        "single-label rows removed" if protocol.single_label != "keep" else "",
        f"{protocol.threads} threads" if protocol.threads > 1 else "",
        "clean test labels" if protocol.injected else "test labels as noisy as the rest",
        f"data {first.data.hash[:8]}",
    ]
    return "; ".join(filter(None, parts))


def legend(board: Board, best: str) -> str:
    """`best` is how the format marks the best mean."""
    used = "".join(row.marks for row in board.rows)
    spread = "mean ± 95% t interval over seeds" if len(board.seeds) > 1 else "one seed, so no interval"
    marks = [f"{mark} {meaning}" for mark, meaning in _MARK_MEANINGS.items() if mark in used]
    return "; ".join([f"Percent, {spread}", f"{best} best mean", *marks]) + "."


def footnotes(board: Board) -> list[str]:
    notes = [note for record in board.records for note in record.notes]
    return list(dict.fromkeys([*_unfinished(board), *_test_gaps(board), *_mixed_code(board), *notes]))


def _selection(protocol: Protocol) -> str:
    if protocol.select == "last":
        return "last epoch"
    return f"epoch by {'micro-AP' if protocol.select == 'validation' else protocol.select} on noisy validation"


def _threshold(protocol: Protocol) -> str:
    if protocol.threshold == "validation":
        return "threshold by micro-F1 on noisy validation"
    return "each method's nominal threshold" if protocol.threshold == "nominal" else f"threshold {protocol.threshold:g}"


def _unfinished(board: Board) -> Iterator[str]:
    for record in board.records:
        if record.status != "ok":
            first_line = record.reason.partition("\n")[0]
            yield f"{record.display_name} {record.status}: {first_line}"


def _test_gaps(board: Board) -> Iterator[str]:
    counts = next((record.counts for record in board.records if record.counts), {})
    if rows := counts.get("test_rows_without_label"):
        yield f"Test rows without a label, which score 0 in P@k and N@k: {rows:,} of {counts['test_rows']:,}."
    if labels := counts.get("labels_without_test_positive"):
        total = board.records[0].data.labels
        yield f"Labels without a test positive, left out of mAP and CF1: {labels:,} of {total:,}."


def _mixed_code(board: Board) -> Iterator[str]:
    finished = [record for record in board.records if record.status == "ok"]
    for method, records in grouped(finished, lambda record: record.cell.method).items():
        if any(record.sources != records[0].sources for record in records):
            yield f"The cells of {method} come from different versions of the code. Run the whole grid again."
    for part in ("harness", "noise_model", "backbone"):
        sharing = [record for record in finished if part != "backbone" or "own-network" not in record.marks]
        if len({record.sources[part] for record in sharing}) > 1:
            yield f"This board mixes versions of the {part.replace('_', ' ')}. Run the whole grid again."
