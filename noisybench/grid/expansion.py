"""Opens a grid's datasets and writes out its cells, each with its key.

It refuses whatever the data would make fail.
"""

import itertools
import logging
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from noisybench.contracts import Backbone, Component, InputError, Method, NoiseModel
from noisybench.datasets.loading import Loaded
from noisybench.datasets.profiles import Absent, open_dataset, open_without_fetching
from noisybench.grid.components import DatasetGrid, Grid, is_tuning_note, resolve, untuned_name
from noisybench.grid.request import Layer, Request
from noisybench.pipeline.draws import DrawSettings, hides, measured_rate, stored_draw
from noisybench.pipeline.protocol import Setup
from noisybench.pipeline.scoring import require_fit, require_reading_known
from noisybench.pipeline.suitability import backbone_for, obstacle, require_scorable, takes_trusted_threshold
from noisybench.registry.catalogue import Named
from noisybench.registry.fingerprint import code_version, digest, identity, is_built_in
from noisybench.registry.plugin_files import loaded_files
from noisybench.results.records import (
    ASSUMES_ABSENT,
    REFERENCE_METHOD,
    RESULTS_VERSION,
    TRUSTED_THRESHOLD,
    Cell,
    Header,
    Protocol,
)
from noisybench.results.tracks import noise_title


def code_identity(setup: Setup) -> str:
    return digest([RESULTS_VERSION, identity(setup.method), identity(setup.backbone)])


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
        return noise_title(self.cell, self.noise)

    @property
    def draw_settings(self) -> DrawSettings:
        return DrawSettings(self.noise_model, self.cell.rate, self.cell.trusted, self.cell.seed, self.cell.protocol)

    @cached_property
    def missing_files(self) -> dict[Path, Component]:
        """Such as word vectors, each with the component that reads it."""
        components = (self.setup.backbone, self.backbone, self.setup.method, self.noise_model)
        return {path: component for component in components for path in component.files() if not os.path.exists(path)}  # noqa: PTH110 - never raises

    @property
    def missing(self) -> list[str]:
        """The names of the dataset and the files that it needs and this machine lacks."""
        return [*([self.data.label] if isinstance(self.data, Absent) else []), *map(str, self.missing_files)]

    @property
    def _own_network(self) -> bool:
        return self.setup.backbone is not self.backbone or not self.setup.method.uses_trainer

    @property
    def _trusted_threshold(self) -> bool:
        has_rows = bool(self.setup.method.needs() & {"trusted", "checked"})
        return has_rows and takes_trusted_threshold(self.cell, self.noise_model, self.noise)

    def _key(self) -> str:
        if self.dry_run and self.missing:
            return ""  # it depends on their content, so no record can be matched to this cell
        setup = self.setup
        decisive = [
            self.cell.model_dump(),
            self.data.profile.summary.hash,
            code_identity(setup),
            identity(self.noise_model),
            # Noise from a file finds its rows by their ids, and its labels by their names.
            self.data.profile.naming_key if self.noise_model.files() else None,
        ]
        if self._own_network:  # it may be built on the grid's backbone, as MPVAE is on its encoder
            decisive.append(identity(self.backbone))
        if self._trusted_threshold:
            decisive.append(TRUSTED_THRESHOLD)
        return digest([*decisive, setup.recipe.model_dump()])

    @property
    def sources(self) -> dict[str, str]:
        method = type(self.setup.method)
        # A built-in method's version covers its own network.
        covered = self.setup.backbone is not self.backbone and is_built_in(method.__module__)
        return {
            "method": code_version(method),
            "backbone": code_version(method if covered else type(self.setup.backbone)),
            "noise_model": code_version(type(self.noise_model)),
            "harness": str(RESULTS_VERSION),
        }

    @cached_property
    def header(self) -> Header:
        setup = self.setup
        components = {"method": setup.method, "backbone": setup.backbone, "noise_model": self.noise_model}
        has_unknown = "train" in self.data.profile.masked_splits or (hides(self.noise_model) and self.cell.rate != 0)
        traits = {
            "own-network": self._own_network,
            "reduced": setup.method.is_reduced(),
            TRUSTED_THRESHOLD: self._trusted_threshold,
            ASSUMES_ABSENT: has_unknown and not setup.method.reads_known,
        }
        return Header(
            key=self._key(),
            cell=self.cell,
            noise=self.noise,
            data=self.data.profile.summary,
            display_name=self.display_name,
            marks=(*sorted(setup.method.needs()), *(mark for mark, holds in traits.items() if holds)),
            notes=self.notes,
            parameters={
                name: component.model_dump(mode="json")
                for name, component in {**components, "recipe": setup.recipe}.items()
            },
            sources=self.sources,
            plugins=tuple(file.typed for file in loaded_files() if file.serves(self.method.name)),
        )

    @cached_property
    def skip_reason(self) -> str | None:
        return obstacle(self.method.component, self.backbone, self.data.profile, self.cell.protocol, self.cell.trusted)


logger = logging.getLogger(__name__)

_ONCE = {"once": True}
"""A suite or a tuning expands its grid several times."""


def protocol_on(on_dataset: DatasetGrid, data: Loaded) -> Protocol:
    if not isinstance(data, Absent):
        selection = [] if on_dataset.protocol.select in ("validation", "last") else [on_dataset.protocol.select]
        require_fit([*(on_dataset.settings.metrics or []), *selection], data.profile.summary.labels, data.label)
        if "test" in data.profile.masked_splits:
            require_reading_known(on_dataset.settings.metrics or [], f"the test labels of {data.label}")
        hidden = any(hides(model.component) for model in on_dataset.noise_models)
        if hidden or {"train", "validation"} & {*data.profile.masked_splits}:
            require_reading_known(selection, f"the validation labels of {data.label}")
        require_scorable(data, on_dataset.protocol)
    adds_noise = any(on_dataset.settings.noise) or not all(
        model.component.takes_rate for model in on_dataset.noise_models
    )
    injected = adds_noise or not data.profile.summary.user_file
    if on_dataset.protocol.clean_validation and not injected:
        raise InputError(f"{data.label} is taken as it is, so no label is known to be clean. Drop --clean-validation.")
    return on_dataset.protocol.model_copy(update={"injected": injected})


def trusted_fractions(on_dataset: DatasetGrid, data: Loaded, protocol: Protocol) -> list[float]:
    marked = data.profile.trusted_share
    if not protocol.injected:
        logger.warning(
            "%s: no noise is injected, so its test labels are as noisy as the rest.", data.label, extra=_ONCE
        )
        return [marked and max(round(marked, 3), 0.001)]
    if marked:
        logger.warning(
            "%s: noise is injected, so --trusted draws the trusted rows, not its own column.", data.label, extra=_ONCE
        )
    return on_dataset.settings.trusted


def draw_ahead(request: Request) -> None:
    """Fills the cache with the profiles and draws that the grid will ask for, of the data that is on this machine."""
    if request.settings.plugin:
        return  # such a file may import torch, or do anything else
    without_torch = Layer({"methods": REFERENCE_METHOD, "backbone": "auto"})
    for on_dataset in resolve(replace(request, layers=(*request.layers, without_torch))).datasets:
        source, settings = on_dataset.source.component, on_dataset.settings
        if source.absence() is None and source.origins() is not None:
            data = open_dataset(on_dataset.source)
            protocol = protocol_on(on_dataset, data)
            for model in (named.component for named in on_dataset.noise_models):
                rates = [*(settings.noise if model.takes_rate else [None]), *([0.0] if on_dataset.ceiling else [])]
                for drawn in itertools.product(
                    rates, trusted_fractions(on_dataset, data, protocol), settings.seed_range
                ):
                    stored_draw(data, DrawSettings(model, *drawn, protocol))


def expand_cells(grid: Grid, device: str) -> list[PlannedCell]:
    cells: dict[Cell, PlannedCell] = {}
    for on_dataset in grid.datasets:
        data = open_without_fetching(on_dataset.source) if grid.dry_run else open_dataset(on_dataset.source)
        if data is None:
            continue
        for note in data.profile.notes:
            logger.info("%s: %s", data.label, note, extra=_ONCE)
        cells |= {planned.cell: planned for planned in _dataset_cells(grid, on_dataset, data, device)}
    return list(cells.values())


def _dataset_cells(grid: Grid, on_dataset: DatasetGrid, data: Loaded, device: str) -> Iterator[PlannedCell]:
    settings, protocol = on_dataset.settings, protocol_on(on_dataset, data)
    fractions = trusted_fractions(on_dataset, data, protocol)
    backbones = [backbone_for(backbone, data, device) for backbone in on_dataset.backbones]
    for backbone, noise_model in itertools.product(backbones, on_dataset.noise_models):
        line_up = list(_line_up(on_dataset, data, noise_model.component, grid.dry_run))
        for trusted, (rate, noise, method), seed in itertools.product(fractions, line_up, settings.seed_range):
            cell = Cell(
                dataset=data.label,
                backbone=backbone.label,
                noise_model=noise_model.label,
                rate=rate,
                trusted=trusted,
                method=method.label,
                seed=seed,
                protocol=protocol,
            )
            name, notes = grid.display_names.get(method.label, method.label), settings.notes
            if on_dataset.tuned is not None and method.label not in on_dataset.tuned[rate]:
                name, notes = untuned_name(method.label, name), [*itertools.filterfalse(is_tuning_note, notes)]
            yield PlannedCell(
                cell=cell,
                noise=noise,
                data=data,
                method=method,
                backbone=backbone.component,
                noise_model=noise_model.component,
                display_name=name,
                notes=tuple(notes),
                dry_run=grid.dry_run,
            )


def _line_up(
    on_dataset: DatasetGrid, data: Loaded, model: NoiseModel, dry_run: bool
) -> Iterator[tuple[float | None, float, Named[Method]]]:
    """Each method at each rate, with the rate to show; then the clean ceiling."""
    rates: list[float | None] = [*sorted(on_dataset.settings.noise)] if model.takes_rate else [None]
    for rate in rates:
        noise = _measured_rate(data, model, dry_run) if rate is None else rate
        yield from ((rate, noise, method) for method in on_dataset.methods[rate])
    if on_dataset.ceiling:
        yield 0.0, 0.0, on_dataset.ceiling


def _measured_rate(data: Loaded, model: NoiseModel, dry_run: bool) -> float:
    lacks_a_file = dry_run and not all(path.exists() for path in model.files())
    return math.nan if isinstance(data, Absent) or lacks_a_file else measured_rate(data, model)
