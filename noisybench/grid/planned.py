"""A cell with its parts built, and the key under which its record is kept."""

import math
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from noisybench.contracts import Backbone, Component, Method, NoiseModel
from noisybench.datasets.loading import Loaded
from noisybench.datasets.remembering import Absent
from noisybench.pipeline.draws import DrawSettings, noise_fingerprint
from noisybench.pipeline.learning import Setup
from noisybench.pipeline.suitability import obstacle
from noisybench.registry.catalogue import Named
from noisybench.registry.fingerprint import digest, fingerprint, source_digest
from noisybench.registry.plugin_files import loaded_files
from noisybench.results.records import Cell, Header
from noisybench.results.version import RESULTS_VERSION


def code_fingerprint(setup: Setup) -> str:
    return digest([RESULTS_VERSION, fingerprint(setup.method), fingerprint(setup.backbone)])


@dataclass(frozen=True)
class PlannedCell:
    cell: Cell
    noise: float
    data: Loaded
    method: Named[Method]
    backbone: Backbone
    noise_model: NoiseModel
    display_name: str
    notes: tuple[str, ...]
    dry_run: bool = False

    @cached_property
    def setup(self) -> Setup:
        return Setup.of(self.method.component, self.backbone, self.cell.protocol)

    @property
    def noise_title(self) -> str:
        """Without a rate that must be measured on data which is absent."""
        return self.cell.noise_model + ("" if math.isnan(self.noise) else f" {self.noise:g}")

    @property
    def draw_settings(self) -> DrawSettings:
        return DrawSettings(self.noise_model, self.cell.rate, self.cell.trusted, self.cell.seed, self.cell.protocol)

    @cached_property
    def missing_files(self) -> dict[Path, Component]:
        """Such as word vectors, each with the part that reads it."""
        parts = (self.setup.backbone, self.backbone, self.setup.method, self.noise_model)
        return {path: part for part in parts for path in part.files() if not os.path.exists(path)}  # noqa: PTH110 - never raises

    @property
    def missing(self) -> list[str]:
        """The names of the dataset and the files that it needs and this machine lacks."""
        return [*([self.data.label] if isinstance(self.data, Absent) else []), *map(str, self.missing_files)]

    @property
    def _own_network(self) -> bool:
        return self.setup.backbone is not self.backbone or not self.setup.method.uses_trainer

    def _key(self) -> str:
        if self.dry_run and self.missing:
            return ""  # it depends on their content, so no record can be matched to this cell
        setup = self.setup
        decisive = [
            self.cell.model_dump(),
            self.data.profile.summary.hash,
            code_fingerprint(setup),
            noise_fingerprint(self.noise_model, self.data),
        ]
        if self._own_network:  # it may be built on the grid's backbone, as MPVAE is on its encoder
            decisive.append(fingerprint(self.backbone))
        return digest([*decisive, setup.recipe.model_dump()])

    @cached_property
    def header(self) -> Header:
        setup = self.setup
        parts = {"method": setup.method, "backbone": setup.backbone, "noise_model": self.noise_model}
        traits = {"own-network": self._own_network, "reduced": setup.method.is_reduced()}
        return Header(
            key=self._key(),
            cell=self.cell,
            noise=self.noise,
            data=self.data.profile.summary,
            display_name=self.display_name,
            marks=(*sorted(setup.method.needs()), *(mark for mark, holds in traits.items() if holds)),
            notes=self.notes,
            parameters={name: part.model_dump(mode="json") for name, part in {**parts, "recipe": setup.recipe}.items()},
            sources={name: source_digest(type(part)) for name, part in parts.items()}
            | {"harness": str(RESULTS_VERSION)},
            plugins=tuple(file.typed for file in loaded_files() if file.serves(self.method.name)),
        )

    @cached_property
    def skip_reason(self) -> str | None:
        return obstacle(self.method.component, self.backbone, self.data.profile, self.cell.protocol, self.cell.trusted)
