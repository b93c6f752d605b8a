"""Opens a grid's datasets and writes out its cells. It refuses whatever the data would make fail."""

import itertools
import logging
import math
from collections.abc import Iterator

from noisybench.contracts import Method, NoiseModel
from noisybench.datasets.loading import Loaded
from noisybench.datasets.remembering import Absent, open_dataset, open_without_fetching
from noisybench.grid.conditions import protocol_on, trusted_shares
from noisybench.grid.planned import PlannedCell
from noisybench.grid.resolved import DatasetGrid, Grid
from noisybench.grid.tuned_rows import is_tuning_note, untuned_name
from noisybench.pipeline.draws import measured_rate
from noisybench.pipeline.suitability import backbone_for
from noisybench.registry.catalogue import Named
from noisybench.results.records import Cell

logger = logging.getLogger(__name__)


def expand_cells(grid: Grid, device: str) -> list[PlannedCell]:
    cells: dict[Cell, PlannedCell] = {}
    for part in grid.datasets:
        data = open_without_fetching(part.source) if grid.dry_run else open_dataset(part.source)
        if data is None:
            continue
        for note in data.profile.notes:
            logger.info("%s: %s", data.label, note)
        cells |= {planned.cell: planned for planned in _dataset_cells(grid, part, data, device)}
    return list(cells.values())


def _dataset_cells(grid: Grid, part: DatasetGrid, data: Loaded, device: str) -> Iterator[PlannedCell]:
    settings, protocol = part.settings, protocol_on(part, data)
    shares = trusted_shares(part, data, protocol)
    backbones = [backbone_for(backbone, data, device) for backbone in part.backbones]
    for backbone, noise_model in itertools.product(backbones, part.noise_models):
        line_up = list(_line_up(part, data, noise_model.component, grid.dry_run))
        for trusted, (rate, noise, method), seed in itertools.product(shares, line_up, settings.seed_range):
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
            if part.tuned is not None and method.label not in part.tuned[rate]:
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
    part: DatasetGrid, data: Loaded, model: NoiseModel, dry_run: bool
) -> Iterator[tuple[float | None, float, Named[Method]]]:
    """Each method at each rate, with the rate to show; then the clean ceiling."""
    rates: list[float | None] = [*sorted(part.settings.noise)] if model.takes_rate else [None]
    for rate in rates:
        noise = _measured_rate(data, model, dry_run) if rate is None else rate
        yield from ((rate, noise, method) for method in part.methods[rate])
    if part.ceiling:
        yield 0.0, 0.0, part.ceiling


def _measured_rate(data: Loaded, model: NoiseModel, dry_run: bool) -> float:
    lacks_a_file = dry_run and not all(path.exists() for path in model.files())
    return math.nan if isinstance(data, Absent) or lacks_a_file else measured_rate(data, model)
