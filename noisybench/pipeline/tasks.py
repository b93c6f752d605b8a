"""Cuts a method's task out of a draw: copies of what it may see, and nothing else."""

from collections.abc import Iterable
from typing import Any

from noisybench.contracts import Array, Checked, InputKind, Need, Rates, Regulators, Task
from noisybench.pipeline.draws import Draw
from noisybench.pipeline.encoding import Encoded
from noisybench.toolkit.rates import even_matrix


def make_task(
    kind: InputKind,
    label_names: tuple[str, ...],
    encoded: Encoded,
    draw: Draw,
    needs: Iterable[Need],
    seed: int,
) -> Task:
    validation = "validation" if "validation" in encoded.splits else "train"
    return Task(
        kind=kind,
        label_names=label_names,
        inputs=encoded.rows("train", draw.train_rows),
        labels=_sealed(draw.observed),
        groups=_sealed(draw.groups),
        validation_inputs=encoded.rows(validation, draw.validation_rows),
        validation_labels=_sealed(draw.validation_labels),
        seed=seed,
        extras={need: _extra(need, encoded, draw) for need in needs},
    )


def true_matrix(draw: Draw) -> Array:
    if draw.matrix.size:
        return draw.matrix
    rates = Rates(draw.missing_rates, draw.spurious_rates)
    return even_matrix(rates, draw.clean.shape[1], draw.clean.sum() / len(draw.clean))


def _extra(need: Need, encoded: Encoded, draw: Draw) -> Any:
    match need:
        case "trusted":
            return _sealed(draw.trusted)
        case "checked":
            return Checked(_sealed(draw.checked), _sealed(draw.observed ^ draw.mended))
        case "regulators":
            return Regulators(encoded.rows("train", draw.regulator_rows), _sealed(draw.regulator_classes))
        case "rates":
            return Rates(_sealed(draw.missing_rates), _sealed(draw.spurious_rates))
        case "matrix":
            return _sealed(true_matrix(draw))


def _sealed(values: Array) -> Array:
    copy = values.copy()
    copy.flags.writeable = False
    return copy
