"""The kinds of imperfect labels. A cell's track follows from its noise model."""

import math
from typing import Literal, TypeAlias, get_args

from noisybench.results.records import Cell

Track: TypeAlias = Literal["real", "injected", "partial"]
TRACKS: tuple[Track, ...] = get_args(Track)

NO_NOISE = "none"
CONTROL = "matched"
"""The noise model that stands beside real noise, to be compared with it."""

_OF_NOISE_MODEL: dict[str, Track] = {
    "real": "real",
    CONTROL: "real",
    NO_NOISE: "partial",
    "single-positive": "partial",
    "unobserved": "partial",
}


def track_of(noise_model: str) -> Track:
    """It may have options."""
    return _OF_NOISE_MODEL.get(noise_model.partition("[")[0], "injected")


def dataset_in_track(cell: Cell) -> tuple[str, Track]:
    return cell.dataset, track_of(cell.noise_model)


def noise_title(cell: Cell, noise: float) -> str:
    """Without a rate if no noise is added, or if it must be measured on data which is absent."""
    return cell.noise_model + ("" if cell.noise_model == NO_NOISE or math.isnan(noise) else f" {noise:g}")
