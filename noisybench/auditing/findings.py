"""What an audit is asked, and what it finds."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, NonNegativeInt, PositiveInt

from noisybench.auditing.ranking import Ranking
from noisybench.auditing.rows import Rows
from noisybench.auditing.shares import Shares
from noisybench.evaluation.detection import FLAG_ABOVE
from noisybench.models import DEFAULT_METHOD

_DECIMALS = 4


class Options(BaseModel, frozen=True):
    method: str = DEFAULT_METHOD
    backbone: str = "auto"
    seed: NonNegativeInt = 0
    epochs: PositiveInt | None = None
    device: str = "auto"
    threads: PositiveInt = 1


class Issue(NamedTuple):
    merged: int
    """The row's index among the merged rows."""
    label: int
    given: bool
    flagged: bool
    score: str


class LabelLine(NamedTuple):
    """Estimates are None where there is none."""

    label: str
    given: int
    missing: float | None
    missing_share: float | None
    spurious: float | None
    spurious_share: float | None
    flagged_to_add: int
    flagged_to_remove: int


@dataclass(frozen=True)
class Findings:
    rows: Rows
    method: str
    backbone: str
    ranking: Ranking
    by_label: Shares
    total: Shares
    warnings: tuple[str, ...]

    @property
    def other_warnings(self) -> tuple[str, ...]:
        """Where the shares cannot be estimated, the method's warnings are given as the reason, and not again."""
        return () if np.isnan(self.total.missing) else self.warnings

    def issues(self, most: int | None = None) -> Iterator[Issue]:
        pairs, scores = self.ranking.pairs, self.ranking.scores[:most]
        indices, labels = pairs.indices[:most], pairs.labels[:most]
        columns = (indices, labels, self.rows.labels[indices, labels], scores)
        for index, label, given, score in zip(*(column.tolist() for column in columns), strict=True):
            flagged = score > FLAG_ABOVE
            # Rounding must not hide that a flag is above the threshold.
            shown = max(score, FLAG_ABOVE + 10**-_DECIMALS) if flagged else score
            yield Issue(index, label, given, flagged, f"{shown:.{_DECIMALS}f}")

    def label_lines(self) -> list[LabelLine]:
        """The labels with the most estimated errors first or, without estimates, those with the most flags."""
        shares, ranking = self.by_label, self.ranking
        estimates = np.column_stack([shares.missing, shares.missing_share, shares.spurious, shares.spurious_share])
        keys = (-shares.given, -ranking.to_add - ranking.to_remove, -np.nan_to_num(shares.missing + shares.spurious))
        return [
            LabelLine._make(
                [
                    self.rows.names[label],
                    int(shares.given[label]),
                    *(None if np.isnan(value) else float(value) for value in estimates[label]),
                    int(ranking.to_add[label]),
                    int(ranking.to_remove[label]),
                ]
            )
            for label in np.lexsort(keys)
        ]
