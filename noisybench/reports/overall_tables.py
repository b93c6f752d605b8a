"""The ranking over all datasets, with the sentences that say which method is best and how sure that is."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from noisybench.reports import captions
from noisybench.reports.boards import Board, noise_words, signs
from noisybench.reports.overall import REFERENCE, Condition, Entrant, Overall
from noisybench.reports.rankings import Ranking
from noisybench.reports.selection import grouped
from noisybench.reports.statistics import (
    DIGITS,
    FEWEST_DATASETS,
    FEWEST_SEEDS,
    LEVEL,
    MOST_SEEDS_ADVISED,
    Comparison,
    places,
)
from noisybench.reports.table import ABSENT, NO_DIFFERENCE, Entry, Line, Section, Table
from noisybench.results.records import STALE
from noisybench.results.tracks import TRACKS
from noisybench.toolkit.wording import counted

_MOST_NAMED = 3

_OVER_SEEDS = (
    "An overall difference is in percentage points, ± its 95% interval over seeds, and holds for these datasets only."
)
_ACROSS_DATASETS = (
    "An overall difference is in percentage points, ± its 95% interval across datasets: each dataset is one sample."
)
_FEW_DATASETS = f'With under {FEWEST_DATASETS} datasets it is "over seeds", and holds for those datasets only.'
_VERDICTS = (
    f"↑ is significantly better, ↓ is significantly worse, and ? is undecided. The test, at {LEVEL:.0%}, is corrected "
    "for the number of methods and metrics, so a difference can be undecided although its interval excludes 0."
)
RANK_BY_MEAN = "A rank follows the mean, and is not a test. A method that lacks results has none."
_RANK_LEGEND = (
    "A mean rank is over the datasets, and 1 is the best. The mean score is in brackets. Means that are equal as shown "
    "get the same rank. A rank is not a test."
)


def overall_title(overall: Overall, boards: Sequence[Board]) -> str:
    """With the rules that set it apart from the other boards, and those that no reader may miss."""
    own, everywhere = _shared_rules(overall.boards), _shared_rules(boards)
    apart = [rule for rule in own if rule not in everywhere or rule in captions.UNUSUAL_RULES]
    suite = captions.suite_rule(overall.boards[0].protocol)
    return "; ".join(dict.fromkeys(filter(None, [f"Overall difference from {overall.reference}", suite, *apart])))


def overall_table(overall: Overall, title: str) -> Table:
    lines = [
        method_line(each, overall, [Entry.of_difference(overall.comparisons.get((each, m))) for m in overall.metrics])
        for each in overall.standings
    ]
    rows = (row for entrant in overall.entrants for row in entrant.rows.values())
    table = Table(
        title,
        overall.metrics,
        [Section("", lines)],
        [*verdict_legend([overall]), *captions.mark_legend(rows)],
        _conclusion(overall),
        [" ".join(_scope(overall)), *filter(None, [" ".join(fragile_verdicts(overall))])],
        main_column=overall.metrics.index(overall.main_metric),
    )
    return _with_ranks(table, overall) if overall.across_datasets or overall.boards[0].protocol.suite else table


def _with_ranks(table: Table, overall: Overall) -> Table:
    """A rank before the differences, the datasets won and lost after them, and the reference in its place."""
    metric = overall.main_metric

    def tally(entrant: Entrant) -> Entry:
        wins, losses = overall.wins_and_losses(entrant, metric)
        return Entry(f"{wins}:{losses}", number=wins - losses)

    lines = [
        replace(line, entries=[rank_entry(overall, entrant.name), *line.entries, tally(entrant)])
        for entrant, line in zip(overall.standings, table.lines, strict=True)
    ]
    own = [rank_entry(overall, REFERENCE), *(NO_DIFFERENCE for _ in overall.metrics), ABSENT]
    lines.insert(reference_place(overall), Line(overall.reference, own))
    tally_legend = f"Won and lost count the datasets on which its {metric} is above, and below, the reference's."
    return replace(
        table,
        columns=["rank", *table.columns, "won: lost"],
        sections=[Section("", lines)],
        legend=[*table.legend, RANK_BY_MEAN, tally_legend],
        lowest_is_best=[0],
        main_column=table.main_column + 1,
    )


def rank_entry(overall: Overall, name: str) -> Entry:
    return Entry(f"{overall.ranks[name]:g}", number=overall.ranks[name]) if name in overall.ranks else ABSENT


def reference_place(overall: Overall) -> int:
    """How many of the standings come before it."""
    ahead = (overall.ranks.get(each.name, math.inf) < overall.ranks[REFERENCE] for each in overall.standings)
    return len(list(itertools.takewhile(bool, ahead)))


def verdict_legend(overalls: Iterable[Overall]) -> list[str]:
    across = {found.across_datasets for overall in overalls for found in overall.comparisons.values()}
    unit = [_ACROSS_DATASETS, *([_FEW_DATASETS] if False in across else [])] if True in across else [_OVER_SEEDS]
    return [*unit, _VERDICTS]


def fragile_verdicts(overall: Overall, entrants: Iterable[Entrant] | None = None) -> Iterator[str]:
    """A sentence for each verdict on the main metric that one dataset, or one family of them, decides."""
    for entrant in overall.standings if entrants is None else entrants:
        if (entrant, overall.main_metric) in overall.comparisons:
            changes = overall.verdicts_without(entrant, overall.main_metric)
            for verdict, absent in grouped(changes, changes.__getitem__).items():
                names = [
                    f"the {name.removesuffix('[*]')} datasets" if name.endswith("[*]") else name for name in absent
                ]
                without = " or ".join(names) if len(names) <= _MOST_NAMED else f"any one of {len(names)} datasets"
                outcome = verdict if verdict == "undecided" else f"significantly {verdict}"
                yield f"Without {without}, {entrant.name} would be {outcome} on {overall.main_metric}."


def ranking_table(ranking: Ranking) -> Table:
    placed = {
        metric: places({standing.name: -round(standing.ranks[metric], 2) for standing in ranking.standings})
        for metric in ranking.metrics
    }
    lines = [
        Line(
            standing.name,
            [
                Entry(f"{rank:.2f}", f"({standing.means[metric]:.{DIGITS}f})", rank, placed[metric][standing.name])
                for metric, rank in standing.ranks.items()
            ],
            signs(standing.rows),
        )
        for standing in ranking.standings
    ]
    return Table(
        f"Mean rank: {ranking.title}",
        ranking.metrics,
        [Section("", lines)],
        [_RANK_LEGEND, *captions.mark_legend(row for standing in ranking.standings for row in standing.rows)],
        notes=[" ".join(_ranking_scope(ranking))],
        lowest_is_best=range(len(ranking.metrics)),
    )


class SeedAdvice(NamedTuple):
    seeds: int
    sentence: str


def advice_on_seeds(overalls: Sequence[Overall]) -> SeedAdvice | None:
    """None unless every overall difference is undecided, and more seeds could change that."""
    found = [comparison for overall in overalls for comparison in overall.comparisons.values()]
    if not found or any(each.verdict != "undecided" or each.across_datasets for each in found):
        return None
    seeds = max(len(board.seeds) for overall in overalls for board in overall.boards)
    metric, estimates = overalls[0].main_metric, (overall.seeds_for_a_verdict for overall in overalls)
    if seeds < FEWEST_SEEDS:
        needed, outlook = FEWEST_SEEDS, f"A verdict takes at least {FEWEST_SEEDS}."
    elif needed := min(filter(None, estimates), default=0):
        outlook = f"If they stay as large, an estimated {needed} seeds would decide one on {metric}."
    else:
        needed, outlook = MOST_SEEDS_ADVISED, f"Even {MOST_SEEDS_ADVISED} seeds may decide none on {metric}."
    sentence = f"With {counted(seeds, 'seed')}, all overall differences are undecided. {outlook}"
    return SeedAdvice(needed, sentence) if needed > seeds else None


def method_line(entrant: Entrant, overall: Overall, entries: list[Entry]) -> Line:
    """With a remark on what the method lacks, and on its age."""
    gaps = [STALE] if any(STALE in row.records[0].marks for row in entrant.rows.values()) else []
    if len(entrant.rows) < len(overall.conditions):
        tracks = list(dict.fromkeys(at.track for at in entrant.rows))
        fills_them = len(entrant.rows) == sum(at.track in tracks for at in overall.conditions)
        some = f"{len(entrant.rows)} of {len(overall.conditions)} conditions"
        gaps.append(" and ".join(sorted(tracks, key=TRACKS.index)) if fills_them else some)
    if overall.across_datasets and len({at.dataset for at in entrant.rows}) < FEWEST_DATASETS:
        gaps.append("over seeds")
    seeds = ((len(at.block.paired_seeds(row)), len(at.board.seeds)) for at, row in entrant.rows.items())
    if short := [(paired, run) for paired, run in seeds if paired < run]:
        gaps.append("{} of {} seeds".format(*min(short)))
    own = any(at.board.is_own(row) for at, row in entrant.rows.items())
    return Line(entrant.name, entries, signs(entrant.rows.values()), f" ({', '.join(gaps)})" if gaps else "", own=own)


def _conclusion(overall: Overall) -> str:
    lead, metric = overall.lead, overall.main_metric

    def name(entrant: Entrant | None) -> str:
        return entrant.label if entrant else overall.reference

    best = f"{name(lead.leader)} has the best mean {metric}"
    if lead.contenders <= len(overall.entrants):
        best += f", of the {lead.contenders} with the most complete results"
    margins = []
    if lead.leader and lead.runner_up:
        margins.append(f"{_points(overall.comparisons[lead.leader, metric])} above {overall.reference}")
    if lead.over_runner_up:
        margins.append(f"{_points(lead.over_runner_up)} above the runner-up, {name(lead.runner_up)}")
    if margins:
        best += f": {', and '.join(margins)}"

    if all(found.lacks_seeds for found in overall.comparisons.values()):
        return f"{best}. That is undecided, as a verdict takes {FEWEST_SEEDS} seeds."
    if not lead.unbeaten:
        beaten = name(lead.runner_up) if lead.contenders == 2 else f"each of the other {lead.contenders - 1}"
        return f"{best}. It is significantly better than {beaten}{_exceptions(overall)}."
    if None in lead.unbeaten:
        return f"{best}. Whether it is really better than {overall.reference} is undecided."
    rivals = _some([name(each) for each in lead.unbeaten])
    if lead.leader is None:
        return f"{best}. Whether it is really better than {rivals} is undecided."
    return f"{best}. It is significantly better than {overall.reference}; against {rivals} it is undecided."


def _exceptions(overall: Overall) -> str:
    """A test over seeds is sure of a mean, even where the datasets disagree."""
    if overall.across_datasets:
        return ""
    leader, metric = overall.lead.leader, overall.main_metric
    gains = {each.name: overall.by_dataset(each, metric) for each in overall.entrants if each.name in overall.ranks}
    gains[overall.reference] = dict.fromkeys(overall.datasets, 0.0)
    own = gains.get(leader.name if leader else overall.reference, {})
    behind = []
    for dataset, gain in own.items():
        best = max(gains, key=lambda name: gains[name].get(dataset, -math.inf))
        if round(gains[best][dataset] - gain, DIGITS) > 0:
            behind.append(f"{best} on {dataset}")
    return f" on average, but behind {' and '.join(behind)}" if behind else ""


def _scope(overall: Overall) -> Iterator[str]:
    yield f"The means are over {counted(len(overall.conditions), 'condition')}: {_described(overall.conditions)}."
    if overall.by_track and any(len(each.rows) < len(overall.conditions) for each in overall.entrants):
        yield "A method that ran on only some tracks has those in brackets, and its means cover no others."
    if unused := len(overall.offered) - len(overall.conditions):
        yield f"Left out, for too few paired seeds or for older code: {counted(unused, 'condition')}."
    for reason, names in grouped(overall.left_out, overall.left_out.__getitem__).items():
        yield f"Left out, for {reason}: {', '.join(names)}."


def _ranking_scope(ranking: Ranking) -> Iterator[str]:
    yield f"Over the {len(ranking.datasets)} datasets that these methods share: {', '.join(ranking.datasets)}."
    if methods := ", ".join(ranking.methods_left_out):
        yield f"Left out, as they lack a complete result of the newest code on some dataset: {methods}."
    if datasets := ", ".join(ranking.datasets_left_out):
        yield f"Left out, as not all of them finished there: {datasets}."


def _described(conditions: Sequence[Condition]) -> str:
    cells = [condition.reference.records[0].cell for condition in conditions]
    facts = [", ".join(dict.fromkeys(cell.dataset for cell in cells))]
    noisy = (cell for cell in cells if cell.protocol.injected)
    for model, own in grouped(noisy, lambda cell: cell.noise_model).items():
        rates = sorted({cell.rate for cell in own if cell.rate is not None})
        facts.append(f"{noise_words(model)} {', '.join(f'{rate:g}' for rate in rates)}".rstrip())
    if len(fractions := sorted({cell.trusted for cell in cells})) > 1:
        facts.append(f"{', '.join(f'{100 * fraction:g}%' for fraction in fractions)} trusted rows")
    if len({(cell.dataset, cell.backbone) for cell in cells}) > len({cell.dataset for cell in cells}):
        facts.append(f"backbones {', '.join(dict.fromkeys(cell.backbone for cell in cells))}")
    return "; ".join(facts)


def _shared_rules(boards: Iterable[Board]) -> list[str]:
    first, *others = (captions.protocol_rules(board.protocol) for board in boards)
    return [rule for rule in first if all(rule in rules for rules in others)]


def _points(margin: Comparison) -> str:
    shown = Entry.of(margin.difference)
    return f"{shown.value} {shown.aside}".rstrip()


def _some(names: Sequence[str]) -> str:
    if len(names) > _MOST_NAMED:
        names = [*names[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
