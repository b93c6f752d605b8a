"""The conditions of a grid on one dataset, as the data settles them. Nothing here imports torch."""

import itertools
import logging
from dataclasses import replace

from noisybench.contracts import InputError
from noisybench.datasets.loading import Loaded
from noisybench.datasets.remembering import Absent, open_dataset
from noisybench.grid.request import Layer, Request
from noisybench.grid.resolved import DatasetGrid, resolve
from noisybench.pipeline.draws import DrawSettings, stored_draw
from noisybench.pipeline.scoring import require_fit
from noisybench.results.records import REFERENCE_METHOD, Protocol

logger = logging.getLogger(__name__)


def protocol_on(part: DatasetGrid, data: Loaded) -> Protocol:
    if not isinstance(data, Absent):
        selection = [] if part.protocol.select in ("validation", "last") else [part.protocol.select]
        require_fit([*(part.settings.metrics or []), *selection], data.profile.summary.labels, data.label)
    adds_noise = any(part.settings.noise) or not all(model.component.takes_rate for model in part.noise_models)
    injected = adds_noise or not data.profile.summary.user_file
    if part.protocol.clean_validation and not injected:
        raise InputError(f"{data.label} is taken as it is, so no label is known to be clean. Drop --clean-validation.")
    return part.protocol.model_copy(update={"injected": injected})


def trusted_shares(part: DatasetGrid, data: Loaded, protocol: Protocol) -> list[float]:
    marked = data.profile.trusted_share
    if not protocol.injected:
        logger.warning("%s: no noise is injected, so its test labels are as noisy as the rest.", data.label)
        return [marked and max(round(marked, 3), 0.001)]
    if marked:
        logger.warning("%s: noise is injected, so --trusted draws the trusted rows, not its own column.", data.label)
    return part.settings.trusted


def draw_ahead(request: Request) -> None:
    """Fills the cache with the profiles and draws that the grid will ask for, of the data that is on this machine."""
    if request.settings.plugin:
        return  # such a file may import torch, or do anything else
    without_torch = Layer({"methods": REFERENCE_METHOD, "backbone": "auto"})
    for part in resolve(replace(request, layers=(*request.layers, without_torch))).datasets:
        source, settings = part.source.component, part.settings
        if source.absence() is None and source.origins() is not None:
            data = open_dataset(part.source)
            protocol = protocol_on(part, data)
            for model in (named.component for named in part.noise_models):
                rates = [*(settings.noise if model.takes_rate else [None]), *([0.0] if part.ceiling else [])]
                for drawn in itertools.product(rates, trusted_shares(part, data, protocol), settings.seed_range):
                    stored_draw(data, DrawSettings(model, *drawn, protocol))
