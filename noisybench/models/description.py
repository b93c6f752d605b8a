"""model.json: all that a saved model is, besides its arrays."""

from typing import Any, Literal

from pydantic import Field, NonNegativeInt

from noisybench.contracts import InputColumns, InputKind, ModelInputs, Recipe
from noisybench.results.records import Frozen, Protocol

MODEL_TYPE = "noisybench model"
MODEL_FORMAT = 1


class Part(Frozen):
    """A method or a backbone."""

    name: str
    options: dict[str, Any]
    """All of them, defaults included, so that a later change of a default does not change the model."""


class Description(Frozen):
    type: Literal["noisybench model"] = "noisybench model"
    format: int = MODEL_FORMAT
    method: Part
    backbone: Part
    threshold: float = Field(gt=0, lt=1)
    """A label is predicted if its probability is above this."""
    kind: InputKind
    columns: InputColumns
    width: NonNegativeInt
    """The number of features; 0 for text and images."""
    sparse: bool
    encoded_shape: tuple[NonNegativeInt, ...]
    label_names: tuple[str, ...]
    label_prior: tuple[float, ...]
    recipe: Recipe
    needed_files: dict[str, str]
    """The SHA-256, by name, of each file outside the folder that the backbone reads."""
    trained_on: str
    seed: int
    protocol: Protocol
    held_out: str
    """Which rows the figures of held-out.csv come from."""
    versions: dict[str, str]
    checksums: dict[str, str] = Field(default_factory=dict)
    """The SHA-256, by name, of the folder's files of arrays."""

    @property
    def inputs(self) -> ModelInputs:
        return ModelInputs(self.kind, self.columns, self.width, self.label_names)
