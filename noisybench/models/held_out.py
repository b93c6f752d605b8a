"""Precision and recall on rows that the model did not learn from."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from noisybench.contracts import Array, Labels, Scored
from noisybench.evaluation.classes import counts
from noisybench.evaluation.thresholds import logit


@dataclass(frozen=True)
class HeldOut:
    table: pd.DataFrame
    """One row for each label, in the model's order. Shares are in percent, and NaN where they are 0/0."""
    rows: int
    account: str
    """Which rows these are, and how far to trust them."""

    @property
    def overall(self) -> pd.DataFrame:
        """One such row for all pairs together."""
        return _with_shares(self.table[["support", "predicted", "correct"]].sum().to_frame().T)


def label_table(
    names: tuple[str, ...], labels: Labels, logits: Array, threshold: float, trained: Array
) -> pd.DataFrame:
    found = counts(Scored(labels, logits, logit(threshold)))
    table = _with_shares(
        pd.DataFrame({"support": found.actual, "predicted": found.predicted, "correct": found.correct})
    )
    table.insert(0, "label", names)
    return table.assign(training_positives=trained)


def _with_shares(counted: pd.DataFrame) -> pd.DataFrame:
    def percent(part: pd.Series, whole: pd.Series) -> pd.Series:
        return 100 * part / whole.replace(0, np.nan)

    shares = {
        "precision": percent(counted.correct, counted.predicted),
        "recall": percent(counted.correct, counted.support),
        "F1": percent(2 * counted.correct, counted.predicted + counted.support),
    }
    return pd.concat([pd.DataFrame(shares), counted], axis=1)
