"""`review` without the page: takes in spreadsheets, and brings the folder's files up to date."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from noisybench.auditing import progress, summary
from noisybench.auditing.adding import Added, add_files
from noisybench.auditing.folder import ISSUES, SAMPLE
from noisybench.auditing.measuring import LabelShares, Share
from noisybench.auditing.prose import wrapped
from noisybench.auditing.publishing import publish, write_sample
from noisybench.auditing.sheets import read_frame
from noisybench.auditing.state import State, open_state
from noisybench.models.wording import counted

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Review:
    """Where a review stands. `print` gives what the command prints."""

    folder: Path
    checked_rows: int
    """Of the random sample. The shares are measured on these alone."""
    missing: Share | None
    """Of the labels that should be there, the share that is absent. None until it is measured."""
    spurious: Share | None
    """Of the labels that are there, the share that should not be."""
    labels: list[LabelShares]
    passed_over: int
    """Unchecked rows among the sample's first `checked_rows`. The shares hold only if they are like the rest."""
    more_rows: int | None
    """About so many more would narrow both intervals to `margin` on either side."""
    margin: float | None
    decided: int
    """Pairs of a row and a label."""
    changed: int
    hit_rate: float | None
    """Of the last 50 suspects that were decided, the share that had to change."""
    corrected: Path | None
    """The corrected copy, once there is a decision."""
    text: str

    def __str__(self) -> str:
        return self.text

    @property
    def issues(self) -> "pd.DataFrame":
        return read_frame(self.folder / ISSUES)

    def as_json(self) -> dict[str, Any]:
        def shares(of: "Review | LabelShares") -> dict[str, Any]:
            return {name: (share := getattr(of, name)) and share._asdict() for name in ("missing", "spurious")}

        plain = ("passed_over", "more_rows", "margin", "decided", "changed", "hit_rate")
        return {
            "checked_rows": self.checked_rows,
            **shares(self),
            **{name: getattr(self, name) for name in plain},
            "corrected": self.corrected and str(self.corrected),
            "labels": [{"label": line.label, **shares(line)} for line in self.labels],
        }


def open_for_review(path: Path) -> State:
    state = open_state(path)
    if not state.learns:
        logger.warning("%s", progress.NO_LEARNING)
    return state


def update(state: State, files: Sequence[Path] = (), sample_size: int | None = None) -> Review:
    if files:
        _report(add_files(state, files))
    path = state.folder.path
    if sample_size is not None:
        state = _with_sample(state, sample_size)
    measure, copy = state.measure(), None
    if state.settled.decided or state.record.follows_journal:
        with state.folder.draft() as draft, state.folder.writing():
            copy, lines = publish(state, draft, state.listing())
    else:
        shares, notes = summary.measure_lines(measure, state.rows, path), progress.decision_lines(state.settled)
        lines = [*shares, *wrapped(notes), *summary.review_advice(path, bool(state.sample.size))]
    hits, narrowing = progress.recent_hits(state.settled), measure.narrowing
    return Review(
        path,
        measure.checked_rows,
        measure.missing,
        measure.spurious,
        measure.by_label(state.rows.names),
        measure.passed_over,
        more_rows=narrowing.rows if narrowing else None,
        margin=narrowing.margin if narrowing else None,
        decided=state.settled.count,
        changed=len(state.settled.changed),
        hit_rate=sum(hits) / len(hits) if hits else None,
        corrected=copy and path / copy.name,
        text="\n".join(lines),
    )


def _with_sample(state: State, size: int) -> State:
    size = min(size, len(state.sample.order))
    record = state.record.model_copy(update={"sample_size": size})
    state = replace(state, sample=replace(state.sample, size=size), record=record)
    with state.folder.draft() as draft, state.folder.writing():
        write_sample(state, draft)
        state.folder.publish(draft, record)
    logger.info("%s holds the sample's first %s.", state.folder.path / SAMPLE, counted(size, "row"))
    return state


def _report(added: Added) -> None:
    parts = [counted(count, noun) for count, noun in ((added.rows, "whole row"), (added.pairs, "pair")) if count]
    overruled = f" That overrules {counted(added.overruled, 'earlier decision')}." * bool(added.overruled)
    logger.info("Added decisions on %s.%s" if parts else "Nothing is new%s%s.", " and ".join(parts), overruled)
    if added.unsampled:
        logger.warning("Not of the random sample, and so left out of the shares: %s.", counted(added.unsampled, "row"))
