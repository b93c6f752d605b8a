"""An audit in words: for the terminal, for audit.txt and for the head of the review page."""

import shlex
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from rich.cells import cell_len

from noisybench.auditing.copies import Copy
from noisybench.auditing.decisions import Decisions
from noisybench.auditing.findings import Findings, LabelLine
from noisybench.auditing.folder import ISSUES, LABEL_SHARES, PAGE
from noisybench.auditing.sheets import shortened
from noisybench.datasets.describing import RARE_BELOW
from noisybench.models import DEFAULT_METHOD
from noisybench.models.wording import counted
from noisybench.registry.specs import parse
from noisybench.reports.escaping import printable

_WIDTH = 80
_MOST_LABELS = 20
_LONGEST_NAME = 23
_MOST_NAMES = 8
_PULLED = "Each label's estimates are pulled towards the overall shares, and understate how much labels differ."
_ONLY_RANDOM_ERRORS = (
    "These shares count errors that strike at random. Errors on ambiguous rows, one label put for another, and "
    "mistakes made every time can go unseen and be many times more: a small share does not show that the labels are "
    "good."
)


def headline(findings: Findings) -> list[str]:
    """The size of the data, the two shares and the number of flags; a paragraph each."""
    rows, ranking = findings.rows, findings.ranking
    trusted = f", of which {rows.trusted.sum():,} are trusted and never flagged" if rows.trusted.any() else ""
    lines = [
        f"Audited {counted(len(rows), 'row')}{trusted}, with {counted(len(rows.names), 'label')}. "
        f"Method: {findings.method}, on {findings.backbone}.",
        *_shares(findings),
        f"Flagged: {ranking.flagged:,} of the {rows.labels.size:,} pairs of a row and a label "
        f"({ranking.flagged / rows.labels.size:.2%}) score above 0.5: {ranking.to_add.sum():,} to add and "
        f"{ranking.to_remove.sum():,} to remove.",
    ]
    if of_rare := ranking.to_remove[findings.by_label.given < RARE_BELOW].sum():
        lines.append(
            f"Of those to remove, {of_rare:,} concern{'s' * int(of_rare == 1)} a label with under {RARE_BELOW} rows. "
            "That is too few to learn from, so such a label can look wrong where it is right."
        )
    return lines


def table_notes(findings: Findings) -> list[str]:
    is_pulled = parse(findings.method).name == DEFAULT_METHOD and not np.isnan(findings.by_label.missing).all()
    return [_PULLED] if is_pulled else []


def label_table(lines: Sequence[LabelLine]) -> list[list[str]]:
    """With a header. Without any estimate, it has only the counts."""
    table = [["label", "given", "missing", "spurious", "to add", "to remove"]]
    for line in lines:
        estimates = (_estimate(line.missing, line.missing_share), _estimate(line.spurious, line.spurious_share))
        table.append(
            [line.label, f"{line.given:,}", *estimates, f"{line.flagged_to_add:,}", f"{line.flagged_to_remove:,}"]
        )
    return table if any(line.missing is not None for line in lines) else [[*row[:2], *row[4:]] for row in table]


def audit_lines(findings: Findings, folder: Path) -> list[str]:
    ranking, labels = findings.ranking, findings.label_lines()
    more = [f"and {counted(len(labels) - _MOST_LABELS, 'more label')}"] if len(labels) > _MOST_LABELS else []
    further = len(ranking.pairs) - ranking.flagged
    listed = f"the {counted(ranking.flagged, 'flagged pair')}, most suspect first"
    if not len(ranking.pairs):
        listed = "nothing, since no pair is suspect"
    elif not ranking.flagged:
        listed = f"the {counted(further, 'most suspect pair')}, though none is flagged"
    elif further > 0:
        listed += f", then the next {further:,}, for which no change is suggested"
    elif further < 0:
        listed = (
            f"the {len(ranking.pairs):,} most suspect of the flagged pairs, which is as many as a spreadsheet holds"
        )
    return [
        *_wrapped([findings.rows.data.label, *headline(findings)]),
        "",
        *_aligned(label_table(labels[:_MOST_LABELS])),
        *more,
        *_wrapped(table_notes(findings)),
        "",
        *_wrapped(
            [
                f"{folder / ISSUES} lists {listed}.",
                f"{folder / PAGE} shows them in a browser.",
                f"{folder / LABEL_SHARES} has the table above, for every label.",
            ]
        ),
    ]


def copy_lines(
    copy: Copy, folder: Path, flagged: int, decisions: Decisions | None = None, files: Sequence[Path] = ()
) -> list[str]:
    """The corrected copy's rule, and what to do next."""
    what = "the corrected copy" if copy.dataset else "a table of each row's corrected labels"
    if decisions is None:
        rule = f"every pair of {ISSUES} that scores above 0.5 takes its suggested value, unreviewed"
    else:
        count = len(decisions.changed) + decisions.kept
        rule = (
            f"it follows the {counted(count, 'decision')} in {', '.join(map(str, files))}. "
            f"A pair with no decision stays as given, even if it is among the {flagged:,} flagged"
        )
    counts = f"Labels added: {copy.added:,}. Labels removed: {copy.removed:,}."
    if copy.emptied:
        names = ", ".join([*map(repr, copy.emptied[:_MOST_NAMES]), *["..."] * (len(copy.emptied) > _MOST_NAMES)])
        counts += f" That leaves {counted(len(copy.emptied), 'label')} on no row: {names}."
    lines = list(_wrapped([f"{folder / copy.name} is {what}. Its rule: {rule}. {counts}"]))
    if decisions is None:
        command = f"noisybench audit --decisions {shlex.quote(str(folder / ISSUES))}"
        how = "To review, type in the decision column keep (the given value is right) or change (it is wrong), then run"
        lines += ["", *textwrap.wrap(how, _WIDTH), printable(f"  {command}")]
    if copy.dataset:
        lines += ["To train on the copy, run", printable(f"  noisybench fit {shlex.quote(copy.dataset)} --out model")]
    return lines


def _shares(findings: Findings) -> list[str]:
    total = findings.total
    if np.isnan(total.missing):
        reason = " ".join(findings.warnings) or f"They cannot be estimated: {findings.method} gave no usable rates."
        return [f"Missing and spurious labels: not known. {reason}"]
    left_out = findings.by_label.given.sum() - total.given
    return [
        f"Missing: an estimated {np.nan_to_num(total.missing_share):.1%} of the labels that should be there are "
        f"absent ({total.missing:,.0f} of {total.right:,.0f}).",
        f"Spurious: an estimated {total.spurious_share:.1%} of the labels that are there should not be "
        f"({total.spurious:,.0f} of {total.given:,}).",
        *[f"Left out of both, for lack of an estimate: {left_out:,} of the given labels."] * bool(left_out),
        _ONLY_RANDOM_ERRORS,
    ]


def _estimate(count: float | None, share: float | None) -> str:
    return "-" if count is None or share is None else f"{count:,.0f} ({share:.0%})"


def _aligned(table: Sequence[Sequence[str]]) -> Iterator[str]:
    rows = [[shortened(printable(name), _LONGEST_NAME), *numbers] for name, *numbers in table]
    first, *widths = (max(map(cell_len, column)) for column in zip(*rows, strict=True))
    for name, *numbers in rows:
        yield "  ".join([name + " " * (first - cell_len(name)), *map(str.rjust, numbers, widths)])


def _wrapped(paragraphs: Iterable[str]) -> Iterator[str]:
    for text in map(printable, paragraphs):
        yield from textwrap.wrap(text, _WIDTH, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False)
