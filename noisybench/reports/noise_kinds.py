"""Synthetic and real noise ranked apart, and whether a gain on the first predicts one on the second."""

from collections.abc import Iterator, Mapping

from noisybench.reports.comparisons import Comparison
from noisybench.reports.overall import Condition, Entrant, Overall
from noisybench.reports.sheets import ABSENT, Figure, Line, Section, Sheet, difference_figure
from noisybench.reports.statistics import rank_correlation, ranks

KINDS = ("synthetic", "real")
_FEWEST_METHODS = 6
_REFERENCE = ""
_LEGEND = "Apart, each kind of noise is tested by itself. A rank goes by the mean, and is no test."

Found = Mapping[str, Comparison]
"""By the method's name."""


def by_kind(overall: Overall) -> dict[str, Overall]:
    """On the main metric. Empty unless it covers both kinds."""
    if len({_kind(condition) for condition in overall.conditions}) < len(KINDS):
        return {}
    return {kind: _under(kind, overall) for kind in KINDS}


def kinds_sheet(overall: Overall) -> Iterator[Sheet]:
    if not (parts := by_kind(overall)):
        return
    metric = overall.main_metric
    found = [{each.name: own for (each, _), own in part.comparisons.items()} for part in parts.values()]
    # Means can only be ranked over the same conditions.
    complete = {each.name for each in overall.entrants if each.whole and len(each.rows) == len(overall.conditions)}
    synthetic, real = ({name: own[name] for name in own if name in complete} for own in found)
    places = [ranks({_REFERENCE: 0.0} | _means(own)) for own in (synthetic, real)]

    def figures(name: str) -> Iterator[Figure]:
        for own, place in zip(found, places, strict=True):
            yield difference_figure(own[name]) if name in own else ABSENT
            yield Figure(f"{place[name]:g}") if name in place else ABSENT

    lines = [Line(each.label, [*figures(each.name)]) for each in overall.standings]
    yield Sheet(
        f"Synthetic and real noise apart: difference in {metric} from {overall.reference}",
        [metric, "rank"] * len(KINDS),
        [Section("", [*lines, Line(overall.reference, [*figures(_REFERENCE)])])],
        [_LEGEND],
        prediction(synthetic, real, overall.reference),
        groups=[kind for kind in KINDS for _ in range(2)],
    )


def prediction(synthetic: Found, real: Found, reference: str) -> str:
    names = sorted(synthetic.keys() & real.keys())
    if len(names) < _FEWEST_METHODS:
        return f"It takes {_FEWEST_METHODS} methods with whole results to say whether one kind predicts the other."
    value, low, high = rank_correlation(*([own[name].difference.mean for name in names] for own in (synthetic, real)))
    if low > 0:
        answer = "Synthetic noise predicts the order on real noise better than chance"
    elif high < 0:
        answer = "Synthetic noise predicts the order on real noise the wrong way round"
    else:
        answer = "Whether synthetic noise predicts the order on real noise is undecided"
    measured = f"{answer}: over {len(names)} methods, Spearman's ρ is {value:z.2f} ({low:z.2f} to {high:z.2f} at 95%)."
    then = [real[name].outcome for name in names if synthetic[name].outcome == "better"]
    fates = ", ".join(f"{then.count(outcome)} {outcome}" for outcome in ("better", "undecided", "worse"))
    winners = f" Of the {len(then)} that beat {reference} on synthetic noise, real noise leaves {fates}."
    return measured + winners * bool(then)


def _means(found: Found) -> dict[str, float]:
    return {name: each.difference.mean for name, each in found.items()}


def _kind(condition: Condition) -> str:
    return "real" if condition.reference.records[0].cell.noise_model == "real" else "synthetic"


def _under(kind: str, overall: Overall) -> Overall:
    entrants = (
        Entrant(each.name, {at: row for at, row in each.rows.items() if _kind(at) == kind}) for each in overall.entrants
    )
    offered = [condition for condition in overall.offered if _kind(condition) == kind]
    return Overall([each for each in entrants if each.rows], [overall.main_metric], offered, overall.left_out)
