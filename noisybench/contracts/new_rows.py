"""Reading rows for a saved model to predict. They need no labels."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from noisybench.contracts.arrays import Array, Matrix

if TYPE_CHECKING:
    from noisybench.contracts.dataset import InputKind


@dataclass(frozen=True)
class InputColumns:
    """Where a file keeps its inputs. A saved model remembers it, and reads new rows in the same way."""

    names: tuple[str, ...] = ()
    """In the inputs' order; empty if the format has no names."""
    id: str | None = None
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each column that gave one 0/1 feature for each of its values, those values."""
    first_index: int | None = None
    """The number of the first feature, in a format that numbers them."""


@dataclass(frozen=True)
class ModelInputs:
    """What a saved model reads."""

    kind: InputKind
    columns: InputColumns
    width: int
    """The number of features; 0 for text and images."""
    label_names: tuple[str, ...]


@dataclass(frozen=True)
class NewRows:
    """Every data row of a file, in order. `inputs` are as a `Split`'s."""

    kind: InputKind
    inputs: Matrix
    ids: Array | None = None
    notes: tuple[str, ...] = ()
    aligned: bool = False
    """True if the features were matched to the model's by name or by index, and not only by their order."""
