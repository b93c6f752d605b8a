"""Tables for a paper: a row for each method, and the rates, the datasets or all conditions side by side."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

from noisybench.reports import captions
from noisybench.reports.board_tables import Result, results_of
from noisybench.reports.boards import Block, Board, row_order, signs
from noisybench.reports.overall import MAIN_METRIC, by_protocol, ceilings
from noisybench.reports.selection import grouped
from noisybench.reports.table import ABSENT, Entry, Line, Section, Table
from noisybench.reports.track_tables import CEILING
from noisybench.results.records import Cell
from noisybench.results.tracks import TRACKS, track_of

Blocks: TypeAlias = Mapping[str, tuple[Board, Block]]
"""By the heading of their columns."""


def across_rates(boards: Sequence[Board]) -> list[Table]:
    """One for each board."""
    return [
        _table(board.title, [board], {"": {block.title: (board, block) for block in board.blocks}}) for board in boards
    ]


def across_datasets(boards: Sequence[Board]) -> list[Table]:
    """One for each protocol, noise model and fraction of trusted rows, with a section for each rate."""
    return [
        _table(_title(alike[0]), alike, _by_rate(alike))
        for same_rules in by_protocol(boards)
        for alike in grouped(same_rules, _title).values()
    ]


def across_conditions(boards: Sequence[Board], metrics: Sequence[str] = ()) -> list[Table]:
    """One for each protocol, with a column for each condition and a section for each metric: by default, mAP alone."""
    return [_conditions_table(alike, metrics) for alike in by_protocol(boards)]


def _conditions_table(boards: Sequence[Board], metrics: Sequence[str]) -> Table:
    every = [(board, block) for board in boards for block in board.blocks]
    noisy = [(board, block) for board, block in every if not block.is_ceiling]
    by_track = sorted(noisy or every, key=lambda each: TRACKS.index(track_of(_cell(each[0]).noise_model)))
    settings = grouped(by_track, lambda each: _setting(each[0]))
    datasets = list(dict.fromkeys(dataset for dataset, *_ in settings))
    short = dict(zip(datasets, captions.dataset_headings(datasets), strict=True))
    groups = zip(_headings([*settings], short), settings.values(), strict=True)
    columns = [(group, board, block) for group, own in groups for board, block in own]
    blocks: Blocks = {str(number): (board, block) for number, (_, board, block) in enumerate(columns)}
    clean = ceilings(boards) if noisy else {}

    def lines(metric: str) -> Iterator[Line]:
        yield from _lines(blocks, [*blocks], [metric])
        if clean:
            rows = (clean.get(id(board)) for _, board, _ in columns)
            yield Line(CEILING, [Entry.of(row.estimate(metric)) if row else ABSENT for row in rows])

    shown = metrics or [MAIN_METRIC if MAIN_METRIC in boards[0].metrics else boards[0].metrics[0]]
    notes = captions.in_common([[f"{captions.rules_line(board)}.", *captions.footnotes(board)] for board in boards])
    return Table(
        "; ".join(filter(None, ["Methods by conditions", captions.suite_rule(boards[0].protocol)])),
        [_noise(board, block) for _, board, block in columns],
        [Section(metric, list(lines(metric))) for metric in shown],
        list(dict.fromkeys(sentence for board in boards for sentence in captions.score_legend(board))),
        notes=list(dict.fromkeys([*notes, *(note for board in boards for note in captions.troubles(board))])),
        groups=[group for group, _, _ in columns],
    )


def _cell(board: Board) -> Cell:
    return board.records[0].cell


def _setting(board: Board) -> tuple[str, ...]:
    """All that tells the boards of one protocol apart, but their noise model."""
    cell = _cell(board)
    trusted, threads = f"{100 * cell.trusted:g}% trusted", f"{cell.protocol.threads} threads"
    return cell.dataset, cell.backbone, trusted, captions.data_version(board), threads


def _headings(settings: Sequence[tuple[str, ...]], datasets: Mapping[str, str]) -> Iterator[str]:
    """The dataset, by its short name in `datasets` if it has one, with each fact in which its settings differ."""
    by_dataset = grouped(settings, lambda setting: setting[0])
    for dataset, *facts in settings:
        shared = captions.in_common(by_dataset[dataset])
        yield ", ".join([datasets.get(dataset, dataset), *(fact for fact in facts if fact not in shared)])


def _noise(board: Board, block: Block) -> str:
    if block.is_as_given or block.is_ceiling:
        return block.short_title
    return _cell(board).noise_model + ("" if block.rate is None else f" {block.rate:g}")


def _title(board: Board) -> str:
    return f"{board.noise_title}, {100 * board.records[0].cell.trusted:g}% trusted"


def _by_rate(boards: Sequence[Board]) -> dict[str, Blocks]:
    placed = [
        (heading, board, block)
        for heading, board in zip(_headings([*map(_setting, boards)], {}), boards, strict=True)
        for block in board.blocks
    ]
    placed.sort(key=lambda each: (each[2].is_ceiling, each[2].rate or 0))
    sections = grouped(placed, lambda each: each[2].title)
    return {title: {heading: (board, block) for heading, board, block in own} for title, own in sections.items()}


def _table(title: str, boards: Sequence[Board], sections: Mapping[str, Blocks]) -> Table:
    present = {heading: board for blocks in sections.values() for heading, (board, _) in blocks.items()}
    headings = [heading for board in boards for heading, owner in present.items() if owner is board]
    metrics = list(dict.fromkeys(metric for board in boards for metric in board.metrics))
    shown = [Section(name, list(_lines(blocks, headings, metrics))) for name, blocks in sections.items()]
    legend = [sentence for board in boards for sentence in captions.score_legend(board)]
    return Table(
        title,
        metrics * len(headings),
        shown,
        list(dict.fromkeys(legend)),
        notes=captions.about(boards),
        groups=[heading for heading in headings for _ in metrics],
    )


def _lines(blocks: Blocks, headings: Sequence[str], metrics: Sequence[str]) -> Iterator[Line]:
    """Methods are joined by display name, since a tuned one has other options in each block."""
    placed = [(heading, board, each) for heading, (board, block) in blocks.items() for each in results_of(board, block)]
    placed.sort(key=lambda each: row_order(each[2].row, each[1].order))
    for name, own in grouped(placed, lambda each: each[1].row_name(each[2].row) + each[2].row.age).items():
        found = {(heading, metric): _score(board, each, metric) for heading, board, each in own for metric in metrics}
        entries = [found.get((heading, metric), ABSENT) for heading in headings for metric in metrics]
        yield Line(name, entries, signs(each.row for _, _, each in own))


def _score(board: Board, result: Result, metric: str) -> Entry:
    """The line joins several rows, so its label can say nothing of this one's seeds."""
    if not result.row.finished:
        return Entry(result.row.status)
    return result.scores.get(metric, ABSENT).out_of(len(board.seeds))
