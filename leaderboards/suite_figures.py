"""The figures that the README and docs/results.md take from the suites' boards, and from the boards beside them."""

from collections.abc import Iterable, Sequence
from functools import cache
from statistics import fmean, median

from leaderboards.board import ROOT, board_records
from leaderboards.contrasts import Cells, judged
from leaderboards.markdown import SIGNS_LEGEND, signed, table, tested
from noisybench.reports.boards import make_boards
from noisybench.reports.captions import mark_legend
from noisybench.reports.overall import REFERENCE, Entrant, Overall, make_overalls
from noisybench.reports.overall_tables import fragile_verdicts
from noisybench.reports.statistics import rank_correlation
from noisybench.reports.track_tables import ceiling_gains, control_table, real_and_control
from noisybench.suites.sources import BoardFolder

_LEADERS = 5
_OWN = ("crossfit[trusted=true]", "crossfit")
_ALWAYS_SHOWN = (REFERENCE, *_OWN, "finetune", "veit", "ilaco", "tlcm")
"""Wherever they rank: this project's own method, its rivals with checked rows, and the two papers' methods."""
_NEW_TO_CROSSFIT = (
    *("brighter[language=ukr]", "pml", "pml[set=yeastbp]"),
    *("emotions", "medical", "tmc2007", "tox21", "toxcast"),
)
"""No default of crossfit was chosen on these."""

MANY_LABEL_ILACO = "ilaco[beta=0.001]"
TIB_SID_FORMS = tuple(f"tib-sid[min_count={count}]" for count in (200, 50, 10))
"""From the fewest labels to the most."""


@cache
def _overall(board: str) -> Overall:
    (overall,) = make_overalls(make_boards(board_records(board), BoardFolder(ROOT / board).metrics))
    return overall


def _name(overall: Overall, name: str) -> str:
    entrant = next((each for each in overall.entrants if each.name == name), None)
    return f"`{name}`{entrant.label.removeprefix(name)}" if entrant else f"`{overall.reference}`"


def _legend(entrants: Iterable[Entrant]) -> str:
    return " ".join([SIGNS_LEGEND, *mark_legend(row for entrant in entrants for row in entrant.rows.values())])


def _differences(name: str, parts: Sequence[Overall]) -> list[str]:
    return ["0" if name == REFERENCE else tested(part.on_main_metric.get(name)) for part in parts]


def _tally(overall: Overall, name: str) -> list[str]:
    own = (overall.wins_and_losses(each, overall.main_metric) for each in overall.entrants if each.name == name)
    return list(map(str, next(own, ("", ""))))


def core_ranking() -> str:
    overall = _overall("core")
    ranked = sorted(overall.ranks, key=overall.ranks.__getitem__)
    shown = [name for name in ranked if name in ranked[:_LEADERS] or name in _ALWAYS_SHOWN]
    rows = [
        [f"{overall.ranks[name]:g}", _name(overall, name), *_differences(name, [overall]), *_tally(overall, name)]
        for name in shown
    ]
    entrants = [each for each in overall.standings if each.name in shown]
    winners = [f"`{name}`" for name in ranked if name and overall.on_main_metric[name].verdict == "better"]
    return "\n".join(
        [
            f"Points of {overall.main_metric} above `{overall.reference}` on the "
            "[`core` board](leaderboards/core/board.md), "
            f"with 95% intervals across its {len(overall.datasets)} datasets:",
            "",
            table([f"Rank of {len(ranked)}", "Method", "Gain", "Datasets won", "Lost"], "--:|---|--:|--:|--:", rows),
            "",
            _legend(entrants),
            f"These are significantly better than `{overall.reference}`: {', '.join(winners) or 'none'}.",
            *fragile_verdicts(overall, entrants),
        ]
    )


def core_tracks() -> str:
    overall = _overall("core")
    parts = list(overall.by_track.values())
    names = [each.name for each in overall.standings]
    rows = [[_name(overall, name), *_differences(name, [overall, *parts])] for name in names]
    ceiling = ["`bce` on clean labels (ceiling)", "", *(f"{fmean(ceiling_gains(p).values()):+.1f}" for p in parts)]
    for row, name in zip(rows, names, strict=True):
        row[1] = row[1] if name in overall.ranks else ""
    headings = [f"{track.capitalize()}, {len(part.datasets)} datasets" for track, part in overall.by_track.items()]
    fragile = [
        f"- {where}: {sentences}"
        for where, part in {
            "Over all tracks": overall,
            **{f"On the {t} track": p for t, p in overall.by_track.items()},
        }.items()
        if (sentences := " ".join(fragile_verdicts(part)))
    ]
    return "\n".join(
        [
            table(["Method", f"All {len(overall.datasets)} datasets", *headings], "---" + "|--:" * 4, [*rows, ceiling]),
            "",
            _legend(overall.entrants),
            *(["", "These verdicts depend on single datasets:", "", *fragile] if fragile else []),
        ]
    )


def core_control() -> str:
    overall = _overall("core")
    real, control = real_and_control(overall)
    names = (each.name for each in real.standings if each.name in control.on_main_metric)
    rows = [[_name(overall, name), *_differences(name, [real, control])] for name in names]
    return f"{table(['Method', 'Real noise', 'Random flips'], '---|--:|--:', rows)}\n\n{control_table(overall).finding}"


def crossfit_unseen() -> str:
    overall = _overall("core")
    seen = overall.under(lambda at: at.dataset not in _NEW_TO_CROSSFIT)
    unseen = overall.under(lambda at: at.dataset in _NEW_TO_CROSSFIT)
    rows, changes = [], []
    for name in _OWN:
        gains = [
            [*part.by_dataset(each, part.main_metric).values()]
            for part in (seen, unseen)
            for each in part.entrants
            if each.name == name
        ]
        medians = [f"{median(own):+z.1f}" for own in gains]
        rows.append([_name(overall, name), *_differences(name, [seen, unseen]), *medians])
        mean, middle = ("shrinks" if of(gains[1]) < of(gains[0]) else "does not shrink" for of in (fmean, median))
        changes.append(f"On the new datasets, the mean gain of `{name}` {mean}, and its median gain {middle}.")
    known, new = f"{len(seen.datasets)} known datasets", f"{len(unseen.datasets)} new datasets"
    headings = ["Method", f"Mean, {known}", f"Mean, {new}", "Median, known", "Median, new"]
    names = ", ".join(f"`{name}`" for name in unseen.datasets)
    return "\n".join([table(headings, "---|--:|--:|--:|--:", rows), "", f"The new ones are {names}.", *changes])


def sentence_order() -> str:
    strong = _overall("sentence").under(bool)
    names = [each.name for each in strong.standings]
    usual = _overall("core").under(lambda at: at.dataset in strong.datasets)
    usual = Overall([each for each in usual.entrants if each.name in names], usual.metrics, usual.offered, {})
    parts = [usual, strong]
    rows = [[_name(strong, name), *_differences(name, parts)] for name in names]
    own = [f"{fmean(fmean(at.reference.values('mAP').values()) for at in part.conditions):.1f}" for part in parts]
    value, low, high = rank_correlation(*([p.on_main_metric[name].difference.mean for name in names] for p in parts))
    return "\n".join(
        [
            table(["Method", "On `wide`", "On `sentence`"], "---|--:|--:", [*rows, ["`bce`'s own mAP", *own]]),
            "",
            f"Over {len(strong.datasets)} datasets, the two orders of these {len(names)} methods have a rank "
            f"correlation of {value:z.2f} ({low:z.2f} to {high:z.2f} at 95%).",
        ]
    )


def many_labels() -> str:
    overall = _overall("many-labels")
    metric, conditions = overall.main_metric, overall.conditions
    rows = {REFERENCE: {at: at.reference for at in conditions}} | {
        each.name: dict(each.rows) for each in overall.standings
    }
    lines = [
        [
            _name(overall, name),
            *(f"{fmean(own[at].values(metric).values()):.1f}" if at in own else "not run" for at in conditions),
        ]
        for name, own in rows.items()
    ]
    clean = [f"{fmean(at.ceiling.values(metric).values()):.1f}" if at.ceiling else "" for at in conditions]
    headings = [f"{at.dataset.partition('[')[0]}, {at.block.rate:g}" for at in conditions]
    return "\n".join(
        [
            table(["Method", *headings], "---" + "|--:" * len(conditions), [*lines, ["`bce` on clean labels", *clean]]),
            "",
            " ".join(mark_legend(row for each in overall.entrants for row in each.rows.values())),
        ]
    ).rstrip()


def label_counts() -> str:
    records = [*board_records("label-counts"), *board_records("many-labels")]

    def row(dataset: str) -> list[str]:
        ilaco, bce = (Cells(method, dataset=dataset) for method in (MANY_LABEL_ILACO, "bce"))
        labels = next(each.data.labels for each in records if each.cell.dataset == dataset)
        gain = judged(records, "N@5", {"": {ilaco: 1, bce: -1}}, 0).estimate
        return [f"`{dataset}`", f"{labels:,}", f"{fmean(bce.values(records, 'N@5').values()):.1f}", signed(gain)]

    return table(["Dataset", "Labels", "N@5 of `bce`", "iLaCo adds"], "---|--:|--:|--:", map(row, TIB_SID_FORMS))
