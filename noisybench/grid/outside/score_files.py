"""The arrays that a user adds to an export's tasks."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from noisybench.contracts import Array, InputError
from noisybench.datasets.content import array_digest
from noisybench.grid.outside.layout import ExportedTask
from noisybench.registry.fingerprint import digest

Scale = Literal["probabilities", "logits"]
_SPLITS = ("validation", "test")


@dataclass(frozen=True)
class ScoreFiles:
    scale: Scale
    checksum: str
    """Of all the arrays, so that it tells one import from another."""

    @classmethod
    def checked(cls, tasks: Mapping[Path, ExportedTask], scale: Scale | None) -> "ScoreFiles":
        """Without a `scale`, they are probabilities if every array lies within 0 and 1, and logits if none does."""
        paths = {
            _path(folder, split): (task.rows[split], len(task.labels))
            for folder, task in tasks.items()
            for split in _SPLITS
            if task.rows[split]
        }
        if absent := [path for path in paths if not path.exists()]:
            more = f", and {len(absent) - 1} more" * (len(absent) > 3)
            named = ", ".join(map(str, absent[:1] if more else absent))
            raise InputError(f"Scores are missing: {named}{more}. Save them for every task.")
        within, beyond, digests = list[Path](), list[Path](), []
        for path, shape in paths.items():
            scores = _read(path, shape)
            (within if scores.min() >= 0 and scores.max() <= 1 else beyond).append(path)
            digests.append(array_digest(scores))
        if beyond and scale == "probabilities":
            raise InputError(f"{beyond[0]} has values outside 0 to 1, so they are no probabilities. Clip them.")
        if beyond and within and scale is None:
            raise InputError(
                f"{within[0]} looks like probabilities, and {beyond[0]} like logits. "
                "Save all on one scale or, if all are logits, give --scores logits."
            )
        scale = scale or ("logits" if beyond else "probabilities")
        return cls(scale, digest([scale, digests]))

    def logits(self, folder: Path, task: ExportedTask, split: str) -> Array:
        shape = (task.rows[split], len(task.labels))
        scores = _read(_path(folder, split), shape) if shape[0] else np.empty(shape)
        if self.scale == "probabilities":
            # Only exact 0 and 1 move, so no two scores become tied.
            scores = scores.clip(np.nextafter(0, 1), np.nextafter(1, 0))
            scores = np.log(scores) - np.log1p(-scores)
        return scores.astype(np.float32)


def _path(folder: Path, split: str) -> Path:
    return folder / f"{split}_scores.npy"


def _read(path: Path, shape: tuple[int, int]) -> Array:
    try:
        scores = np.lib.format.open_memmap(path, mode="r")  # so that the shape is known before anything is allocated
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except Exception as error:  # a damaged header raises errors of many kinds
        raise InputError(f"{path} is not an array of numbers as numpy.save writes it. Save it again.") from error
    if scores.dtype.kind not in "biuf":
        raise InputError(f"{path} holds {scores.dtype}, not real numbers. Save it as floats.")
    if scores.shape != shape:
        raise InputError(f"{path} has shape {scores.shape}, not {shape}: the table's rows by the labels of task.json.")
    values = np.array(scores, np.float64, order="C")
    if (bad := ~(np.abs(values) <= np.finfo(np.float32).max)).any():
        row, label = np.argwhere(bad)[0]
        raise InputError(f"{path}: row {row}, label {label} is {values[row, label]}. Scores must be finite as float32.")
    return values
