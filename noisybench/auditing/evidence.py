"""scores.npz: what the audit knew about every pair, kept so that a review can rank them again without training."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import expit, logit

from noisybench.auditing.rows import Rows
from noisybench.contracts import Array, InputError, Matrix

_MOST_INPUT_VALUES = 1 << 24
_MOST_INPUT_COLUMNS = 1024
_SUREST = 1e-6
_LARGEST = 1e4
"""Well within half precision."""


@dataclass(frozen=True)
class Evidence:
    suspicion: Array
    """Rows by labels, from 0 to 1."""
    logits: Array | None = None
    """Rows by labels, from a model that had not seen the row."""
    inputs: Array | None = None
    """Rows by encoded features."""

    def save(self, path: Path) -> None:
        # As log-odds, half precision keeps the order of scores near 1.
        arrays = {"log_odds": logit(self.suspicion), "logits": self.logits, "inputs": self.inputs}
        halves = {name: values.astype(np.float16) for name, values in arrays.items() if values is not None}
        np.savez(path, allow_pickle=False, **halves)

    @classmethod
    def load(cls, path: Path, shape: tuple[int, ...]) -> "Evidence":
        try:
            with np.load(path, allow_pickle=False) as stored:
                suspicion = expit(stored["log_odds"].astype(np.float32)).reshape(shape)
                return cls(suspicion, stored.get("logits"), stored.get("inputs"))
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"{path} cannot be read: {error}. Audit again; your decisions are kept.") from error


def kept_inputs(rows: Rows, encoded: Matrix | None = None) -> Array | None:
    """Dense features, or else a text's hashed words. Of many rows only the first few: a text's main components."""
    width = min(max(_MOST_INPUT_VALUES // len(rows), 1), _MOST_INPUT_COLUMNS)
    for values in (encoded, rows.split.inputs):
        if isinstance(values, np.ndarray) and values.ndim == 2 and values.dtype.kind == "f":
            return np.clip(values[:, :width], -_LARGEST, _LARGEST).astype(np.float16)
    if rows.data.dataset.kind != "text":
        return None
    from sklearn.feature_extraction.text import HashingVectorizer

    words = HashingVectorizer(n_features=width, binary=True, dtype=np.float32).transform(rows.split.inputs)
    return words.toarray().astype(np.float16)


def finite_logits(probabilities: Array) -> Array:
    return logit(np.clip(probabilities, _SUREST, 1 - _SUREST, dtype=np.float32))
