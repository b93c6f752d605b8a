"""The overall tables, with the sentences that say which method is best and how sure that is."""

from collections.abc import Iterable, Iterator, Sequence

from noisybench.reports import captions
from noisybench.reports.boards import Board
from noisybench.reports.comparisons import DIGITS, FEWEST_SEEDS, LEVEL, Comparison
from noisybench.reports.noise_kinds import kinds_sheet
from noisybench.reports.overall import Condition, Entrant, Overall, make_overalls
from noisybench.reports.selection import grouped
from noisybench.reports.sheets import ABSENT, Line, Section, Sheet, difference_figure

_LEGEND = (
    f"Overall: points above the reference, ± 95% interval over seeds. ↑ better, ↓ worse, ? undecided, at {LEVEL:.0%} "
    "for all methods and metrics together, so an interval can exclude 0 beside a ?. It speaks of these datasets alone."
)
_MOST_NAMED = 3


def overall_sheets(boards: Sequence[Board]) -> list[Sheet]:
    tables = ((_sheet(overall, title(overall, boards)), *kinds_sheet(overall)) for overall in make_overalls(boards))
    return [sheet for sheets in tables for sheet in sheets]


def title(overall: Overall, boards: Sequence[Board]) -> str:
    """With the rules that set it apart from the other boards, and those that no reader may miss."""
    own, everywhere = _shared_rules(overall.boards), _shared_rules(boards)
    apart = [rule for rule in own if rule not in everywhere or rule in captions.UNUSUAL_RULES]
    suite = captions.suite_rule(overall.boards[0].protocol)
    return "; ".join(dict.fromkeys(filter(None, [f"Overall difference from {overall.reference}", suite, *apart])))


def conclusion(overall: Overall) -> str:
    lead, metric = overall.lead, overall.main_metric

    def name(entrant: Entrant | None) -> str:
        return entrant.label if entrant else overall.reference

    margins = []
    if lead.leader and lead.runner_up:
        margins.append(f"{_points(overall.comparisons[lead.leader, metric])} above {overall.reference}")
    if lead.over_runner_up:
        margins.append(f"{_points(lead.over_runner_up)} above the runner-up, {name(lead.runner_up)}")
    among = f", of the {lead.contenders} with the most complete results" * (lead.contenders <= len(overall.entrants))
    best = ": ".join(filter(None, [f"{name(lead.leader)} has the best mean {metric}{among}", ", and ".join(margins)]))

    if all(found.difference.seeds < FEWEST_SEEDS for found in overall.comparisons.values()):
        return f"{best}. That is undecided, as a verdict takes {FEWEST_SEEDS} seeds."
    if not lead.unbeaten:
        beaten = name(lead.runner_up) if lead.contenders == 2 else f"each of the other {lead.contenders - 1}"
        return f"{best}. It is significantly better than {beaten}."
    if None in lead.unbeaten:
        return f"{best}. Whether it is really better than {overall.reference} is undecided; more seeds may tell."
    rivals = _some([name(each) for each in lead.unbeaten])
    if lead.leader is None:
        return f"{best}. Whether it is really better than {rivals} is undecided; more seeds may tell."
    return f"{best}. It is significantly better than {overall.reference}; against {rivals} it is undecided."


def _sheet(overall: Overall, heading: str) -> Sheet:
    lines = [
        Line(
            entrant.label + _gaps(entrant, overall),
            [
                difference_figure(found) if (found := overall.comparisons.get((entrant, metric))) else ABSENT
                for metric in overall.metrics
            ],
        )
        for entrant in overall.standings
    ]
    rows = (row for entrant in overall.entrants for row in entrant.rows.values())
    legend = [_LEGEND, *captions.mark_legend(rows)]
    scope = " ".join(_scope(overall))
    return Sheet(heading, overall.metrics, [Section("", lines)], legend, conclusion(overall), [scope])


def _gaps(entrant: Entrant, overall: Overall) -> str:
    """What sets its row apart from a complete one."""
    seeds = ((len(at.block.paired_seeds(row)), len(at.board.seeds)) for at, row in entrant.rows.items())
    gaps = [f"{len(entrant.rows)} of {len(overall.conditions)} conditions"] * (
        len(entrant.rows) < len(overall.conditions)
    )
    if short := [(own, run) for own, run in seeds if own < run]:
        gaps.append("{} of {} seeds".format(*min(short)))
    return f" ({', '.join(gaps)})" if gaps else ""


def _scope(overall: Overall) -> Iterator[str]:
    yield f"Over {captions.count(len(overall.conditions), 'condition')}: {_described(overall.conditions)}."
    if unused := len(overall.offered) - len(overall.conditions):
        yield f"Left out, for too few paired seeds or for older code: {captions.count(unused, 'condition')}."
    for reason, names in grouped(overall.left_out, overall.left_out.__getitem__).items():
        yield f"Left out, for {reason}: {', '.join(names)}."


def _described(conditions: Sequence[Condition]) -> str:
    cells = [condition.reference.records[0].cell for condition in conditions]
    parts = [", ".join(dict.fromkeys(cell.dataset for cell in cells))]
    for model, own in grouped(
        (cell for cell in cells if cell.protocol.injected), lambda cell: cell.noise_model
    ).items():
        rates = sorted({cell.rate for cell in own if cell.rate is not None})
        parts.append(f"{model} noise {', '.join(f'{rate:g}' for rate in rates)}".rstrip())
    if len(shares := sorted({cell.trusted for cell in cells})) > 1:
        parts.append(f"{', '.join(f'{100 * share:g}%' for share in shares)} trusted")
    if len({(cell.dataset, cell.backbone) for cell in cells}) > len({cell.dataset for cell in cells}):
        parts.append(f"backbones {', '.join(dict.fromkeys(cell.backbone for cell in cells))}")
    return "; ".join(parts)


def _shared_rules(boards: Iterable[Board]) -> list[str]:
    first, *others = (captions.protocol_rules(board.protocol) for board in boards)
    return [rule for rule in first if all(rule in rules for rules in others)]


def _points(margin: Comparison) -> str:
    found = margin.difference
    spread = "" if found.half_width is None else f" ± {found.half_width:.{DIGITS}f}"
    return f"{found.mean:z.{DIGITS}f}{spread}"


def _some(names: Sequence[str]) -> str:
    if len(names) > _MOST_NAMED:
        names = [*names[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
