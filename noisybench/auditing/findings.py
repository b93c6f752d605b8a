"""What an audit is asked, and what it finds."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, NonNegativeInt, PositiveInt

from noisybench.auditing.evidence import Evidence
from noisybench.auditing.ranking import Ranking
from noisybench.auditing.rows import Rows
from noisybench.auditing.shares import Shares
from noisybench.models import DEFAULT_METHOD

SAMPLE_SIZE = 200


class Options(BaseModel, frozen=True):
    method: str = DEFAULT_METHOD
    backbone: str = "auto"
    seed: NonNegativeInt = 0
    epochs: PositiveInt | None = None
    device: str = "auto"
    threads: PositiveInt = 1
    sample: NonNegativeInt = SAMPLE_SIZE
    scores: str | None = None
    show: tuple[str, ...] = ()


class LabelLine(NamedTuple):
    """The estimates are the method's own, and None where it has none."""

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
    """Or the file of the user's own scores."""
    backbone: str
    """Empty with such a file."""
    evidence: Evidence
    ranking: Ranking
    by_label: Shares
    total: Shares
    warnings: tuple[str, ...]

    def label_lines(self) -> list[LabelLine]:
        """The labels with the most flags first."""
        shares, ranking = self.by_label, self.ranking
        estimates = np.column_stack([shares.missing, shares.missing_share, shares.spurious, shares.spurious_share])
        keys = (-shares.given, -ranking.to_add - ranking.to_remove)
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
