"""LIBSVM rows for a saved model. A file does not state its width or its first index, so the model's hold."""

from pathlib import Path

from noisybench.contracts import InputError, ModelInputs, NewRows
from noisybench_datasets.formats.sparse_rows import SparseRows
from noisybench_datasets.formats.wording import counted


def within_model(path: Path, features: SparseRows, first_index: int | None, model: ModelInputs) -> NewRows:
    """`first_index` is what the user or the file's header says, if either does."""
    if model.kind != "features":
        raise InputError(f"{path} holds features, and the model reads {model.kind}.")
    used, notes = features.span(), []
    first = model.columns.first_index if first_index is None else first_index
    if first is None and 0 not in used:
        raise InputError(f"{path}: is the model's first feature its index 0 or 1? Pass first_index=0 or first_index=1.")
    if first and 0 in used:
        raise InputError(
            f"{path} uses the index 0, where features count from 1. If it counts from 0, pass first_index=0."
        )
    first = first or 0
    inputs = features.matrix(range(first, max(used.stop, first + model.width)))
    if unknown := inputs[:, model.width :].nnz:
        notes.append(f"Left out {counted(unknown, 'value')} past the model's last index, {first + model.width - 1}.")
    return NewRows(
        "features", inputs[:, : model.width], notes=tuple(notes), aligned=model.columns.first_index is not None
    )
