"""Boards as tables of finished text, so that every format shows the same digits, marks and words."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from noisybench.reports import captions
from noisybench.reports.boards import Block, Board, Row, signs
from noisybench.reports.comparisons import DIGITS, Comparison
from noisybench.reports.detection import DetectionBoard, Measure, detection_boards
from noisybench.reports.rankings import Ranking
from noisybench.reports.statistics import Estimate, places

SIGNS = {"better": "↑", "worse": "↓", "tie": "≈", "too few seeds": "?", "no spread": "?"}


@dataclass(frozen=True)
class Figure:
    value: str
    aside: str = ""
    """Smaller, after the value: as a rule, half the interval."""
    place: int | None = None
    """1 for the best of its column and section, 2 for the next."""
    sign: str = ""


ABSENT = Figure("-")


@dataclass(frozen=True)
class Line:
    label: str
    figures: list[Figure]
    status: str = ""
    """Shown in place of the figures: "failed" or "skipped"."""


@dataclass(frozen=True)
class Section:
    title: str
    lines: list[Line]


@dataclass(frozen=True)
class Sheet:
    title: str
    """Empty for a board's scores, which its own title heads."""
    columns: list[str]
    sections: list[Section]
    legend: list[str]
    """Whole sentences, which a document of many sheets may give once."""

    @property
    def lines(self) -> list[Line]:
        return [line for section in self.sections for line in section.lines]

    def split(self, fits: Callable[["Sheet"], bool]) -> list["Sheet"]:
        """Into as few sheets as it takes for each to fit, with about equal numbers of columns."""
        for count in range(1, len(self.columns) + 1):
            size = math.ceil(len(self.columns) / count)
            parts = [self._columns(slice(start, start + size)) for start in range(0, len(self.columns), size)]
            if all(map(fits, parts)):
                break
        return parts

    def _columns(self, part: slice) -> "Sheet":
        sections = [
            Section(section.title, [replace(line, figures=line.figures[part]) for line in section.lines])
            for section in self.sections
        ]
        return replace(self, columns=self.columns[part], sections=sections)


def board_sheets(board: Board, best: str) -> list[Sheet]:
    """The scores, the differences and the detection board. `best` is how the format marks the best mean."""
    scores = [Section(block.title, list(_score_lines(board, block))) for block in board.blocks]
    sheets = [
        Sheet("", list(board.metrics), scores, captions.score_legend(board, best)),
        _difference_sheet(board),
        *(_detection_sheet(board, part) for part in detection_boards(board)),
    ]
    return [sheet for sheet in sheets if sheet.sections]


def ranking_sheet(ranking: Ranking) -> Sheet:
    shown = {
        metric: places({standing.name: -round(standing.ranks[metric], 2) for standing in ranking.standings})
        for metric in ranking.metrics
    }
    lines = [
        Line(
            f"{standing.name} {signs(standing.rows)}".rstrip(),
            [
                Figure(f"{rank:.2f}", f"({standing.means[metric]:.{DIGITS}f})", shown[metric][standing.name])
                for metric, rank in standing.ranks.items()
            ],
        )
        for standing in ranking.standings
    ]
    legend = [captions.RANK_LEGEND, *captions.mark_legend(row for each in ranking.standings for row in each.rows)]
    return Sheet(f"Mean rank: {ranking.title}", ranking.metrics, [Section("", lines)], legend)


def _figure(found: Estimate | None, place: int | None, digits: int = DIGITS) -> Figure:
    if found is None:
        return ABSENT
    spread = "" if found.half_width is None else f"± {found.half_width:.{digits}f}"
    return Figure(f"{found.mean:z.{digits}f}", spread, place)


def _counted(figure: Figure, found: Estimate, row: Row) -> Figure:
    """Says so where a figure rests on fewer seeds than the row's label does."""
    short = found.seeds < len(row.finished)
    return replace(figure, aside=f"{figure.aside} [{found.seeds}]".lstrip()) if short else figure


def _score_lines(board: Board, block: Block) -> Iterator[Line]:
    placed = {metric: block.places(metric) for metric in board.metrics}
    for row in block.rows:
        figures = [_figure(row.estimate(metric), placed[metric].get(row.method)) for metric in board.metrics]
        yield Line(board.row_label(row), figures, "" if row.finished else row.status)


def _difference_sheet(board: Board) -> Sheet:
    sections, made = [], []
    for block in board.blocks:
        columns = [block.comparisons(metric) for metric in board.metrics]
        made += [comparison for column in columns for comparison in column.values()]
        if lines := list(_difference_lines(board, block, columns)):
            sections.append(Section(block.title, lines))
    legend = [*captions.difference_legend(made), *_count_legend(sections)]
    return Sheet(f"Difference from {captions.reference_name(board)}", list(board.metrics), sections, legend)


def _difference_lines(board: Board, block: Block, columns: Sequence[Mapping[str, Comparison]]) -> Iterator[Line]:
    for row in block.rows:
        comparisons = [column.get(row.method) for column in columns]
        if any(comparisons):
            yield Line(board.row_label(row), [_difference(each, row) if each else ABSENT for each in comparisons])


def _difference(comparison: Comparison, row: Row) -> Figure:
    found = comparison.difference
    figure = replace(_figure(found, None), value=f"{found.mean:+z.{DIGITS}f}", sign=SIGNS[comparison.verdict])
    return _counted(figure, found, row)


def _detection_sheet(board: Board, part: DetectionBoard) -> Sheet:
    sections = [Section(block.title, list(_detection_lines(board, block, part.measures))) for block in part.blocks]
    legend = [captions.DETECTION_LEGENDS[part.title], *_count_legend(sections)]
    return Sheet(part.title, [measure.name for measure in part.measures], sections, legend)


def _detection_lines(board: Board, block: Block, measures: Sequence[Measure]) -> Iterator[Line]:
    placed = {measure: measure.places(block) for measure in measures}
    for row in block.rows:
        figures = [
            _counted(_figure(found, placed[measure].get(row.method), measure.digits), found, row)
            if (found := row.detection(measure.name))
            else ABSENT
            for measure in measures
        ]
        yield Line(board.row_label(row), figures)


def _count_legend(sections: Iterable[Section]) -> list[str]:
    asides = (figure.aside for section in sections for line in section.lines for figure in line.figures)
    return ["[n]: from only n of the row's seeds."] if any(aside.endswith("]") for aside in asides) else []
