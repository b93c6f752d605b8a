"""A review's state in words: the measured shares, and how the list is doing."""

import itertools
from collections.abc import Iterator

from noisybench.auditing.measuring import LabelShares, Measure, Share
from noisybench.auditing.settled import Settled
from noisybench.models.wording import counted

RECENT = 50
NO_LEARNING = (
    "This audit kept no scores, so its list cannot learn from your decisions or grow. Audit again into this folder "
    "for that; your decisions are kept."
)
_NOT_MEASURED = (
    "Missing and spurious labels: not measured yet. A mistake that is made every time looks like the truth, so no "
    "model can count the errors, and few flags do not show that the labels are good. Checking rows of the random "
    "sample measures them."
)


def share_lines(measure: Measure, has_trusted: bool) -> Iterator[str]:
    if not measure.checked_rows:
        yield _NOT_MEASURED
        return
    rows = f"{measure.population:,} {'untrusted ' * has_trusted}rows"
    if measure.checked_rows == measure.population:
        yield f"Counted on all {rows}:"
    else:
        yield f"Measured on {measure.checked_rows:,} of the {rows}, drawn at random, with 95% intervals:"
    for name, share, of in (
        ("Missing", measure.missing, "that should be there are absent"),
        ("Spurious", measure.spurious, "that are there should not be"),
    ):
        yield f"{name}: {with_interval(share)} of the labels {of}." if share else f"{name}: not measured yet."
    yield from caveats(measure)


def caveats(measure: Measure) -> Iterator[str]:
    if measure.passed_over:
        yield (
            f"Passed over, or new to the data: {measure.passed_over:,} of the sample's first "
            f"{counted(measure.checked_rows, 'row')}. The shares hold only if those are like the rest, so check them."
        )
    if narrowing := measure.narrowing:
        yield f"About {narrowing.rows:,} more rows would narrow both to ±{100 * narrowing.margin:g} points."


def with_interval(share: Share | None) -> str:
    if share is None:
        return "-"
    interval = f" ({_percent(share.low)} to {_percent(share.high)})" if share.low < share.high else ""
    return _percent(share.share) + interval


def share_table(lines: list[LabelShares]) -> list[list[str]]:
    body = ([line.label, with_interval(line.missing), with_interval(line.spurious)] for line in lines)
    return [["label", "missing", "spurious"], *body]


def recent_hits(settled: Settled) -> list[bool]:
    """Whether each of the last suspects was wrong, the latest first."""
    return [was_wrong for _, was_wrong in itertools.islice(settled.answers(), RECENT)]


def decision_lines(settled: Settled) -> Iterator[str]:
    if hits := recent_hits(settled):
        yield f"Hit rate: {sum(hits):,} of the last {counted(len(hits), 'suspect')} that you decided had to change."
    yield from astray_lines(settled)


def astray_lines(settled: Settled) -> Iterator[str]:
    if settled.astray:
        lost = {entry.id or entry.digest for entry in settled.astray.values()}
        yield f"Decisions on {counted(len(lost), 'row')} are kept but not used: the data has no such row now."


def _percent(share: float) -> str:
    """Only nothing is 0%, and only all is 100%."""
    if share in (0, 1) or 0.095 <= share < 0.995:
        return f"{share:.0%}"
    return f"{min(max(share, 0.001), 0.999):.1%}"
