"""What tells a figure's panels apart, and what they all share."""

from collections.abc import Sequence

from noisybench.reports.boards import Board
from noisybench.reports.captions import rules_line
from noisybench.reports.plots.axes import NOISE, TRUSTED, Axis
from noisybench.reports.plots.panels import Panel
from noisybench.reports.selection import data_of


def titles(panels: Sequence[Panel], axis: Axis) -> tuple[list[str], str]:
    """Each panel's title, and the caption under them all."""
    facts = [_facts(panel, axis) for panel in panels]
    shared = [fact for fact in facts[0] if all(fact in others for others in facts)]
    names = []
    for panel, own in zip(panels, facts, strict=True):
        dataset, data = panel.records[0].cell.dataset, panel.records[0].data
        versions = {data_of(other.records[0]) for other in panels if other.records[0].cell.dataset == dataset}
        apart = [fact for fact in own if fact not in shared] + [f"data {data_of(panel.records[0])}"] * (
            len(versions) > 1
        )
        names.append("\n".join(filter(None, [dataset + f" ({data.caption})" * bool(data.caption), "; ".join(apart)])))
    return names, "; ".join(shared)


def _facts(panel: Panel, axis: Axis) -> list[str]:
    first = panel.records[0]
    rate = "" if axis == NOISE else f" {first.noise:g}"
    noise = f"{axis.rest(first, 'noise_model')} noise{rate}" if first.cell.protocol.injected else "labels as given"
    rules = rules_line(Board(panel.records, ())).split("; ")
    protocol = [rule for rule in rules if axis != TRUSTED or not rule.endswith("% trusted")]
    return [noise, f"backbone {axis.rest(first, 'backbone')}", *protocol]
