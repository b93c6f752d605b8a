"""What a method's diagnostics must satisfy, so that the harness can score and store them."""

import json

import numpy as np

from noisybench.authoring.exam import require
from noisybench.contracts import Array, Diagnostics, PairScores
from noisybench.pipeline.diagnosis import detection, summarise
from noisybench.pipeline.draws import Draw


def require_well_formed(diagnostics: Diagnostics, draw: Draw) -> None:
    require(isinstance(diagnostics, Diagnostics), f"It gave a {type(diagnostics).__name__}, not a Diagnostics.")
    labels = draw.observed.shape[1]
    for side, value in vars(diagnostics.rates).items() if diagnostics.rates else ():
        rate = np.asarray(value)
        valid = rate.shape in ((), (labels,)) and bool(((rate >= 0) & (rate <= 1)).all())
        require(valid, f"Diagnostics.rates.{side} must be one number in [0, 1], or one for each label, not {rate}.")
    for title, matrix in diagnostics.matrices.items():
        valid = np.shape(matrix) == (labels, labels) and _finite(matrix)
        require(valid, f"Diagnostics.matrices[{title!r}] must be a finite NumPy array, labels by labels.")
    for title, pairs in diagnostics.pair_scores.items():
        problem = "must hold three equally long NumPy vectors: row numbers, label numbers and finite values."
        require(_valid_pairs(pairs, draw), f"Diagnostics.pair_scores[{title!r}] {problem}")
    for title, fact in diagnostics.facts.items():
        valid = np.ndim(fact) == 0 and np.asarray(fact).dtype.kind in "biufU"
        require(valid, f"Diagnostics.facts[{title!r}] must be one number, string or bool, not {fact!r}.")
    warnings = diagnostics.warnings
    valid = not isinstance(warnings, str) and all(isinstance(text, str) for text in warnings)
    require(valid, "Diagnostics.warnings must be a list of strings.")
    # A cell reads `corrected` only if there is no suspicion, but an audit shows both.
    detection(Diagnostics(corrected=diagnostics.corrected), draw, knows_trusted=False)
    detection(diagnostics, draw, knows_trusted=False)
    json.dumps(summarise(diagnostics, draw))


def _finite(values: Array) -> bool:
    return isinstance(values, np.ndarray) and bool(np.isfinite(values).all())


def _valid_pairs(pairs: PairScores, draw: Draw) -> bool:
    if not all(_finite(vector) and vector.shape == (pairs.values.size,) for vector in vars(pairs).values()):
        return False
    indices = zip((pairs.rows, pairs.labels), draw.observed.shape, strict=True)
    return all(index.dtype.kind in "iu" and ((index >= 0) & (index < size)).all() for index, size in indices)
