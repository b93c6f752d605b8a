"""From a dataset with whatever noise it has to one method's task. Nothing is injected."""

from dataclasses import dataclass

from noisybench.contracts import Backbone, InputError, Method, Task
from noisybench.pipeline.draws import Draw, DrawSettings, make_draw
from noisybench.pipeline.encoding import Encoded, stored_encoding
from noisybench.pipeline.fitting import Setup
from noisybench.pipeline.loading import Loaded
from noisybench.pipeline.suitability import backbone_for, obstacle
from noisybench.pipeline.tasks import make_task
from noisybench.registry.catalogue import METHODS, Named
from noisybench.registry.specs import parse
from noisybench.results.records import Protocol


@dataclass(frozen=True)
class Choice:
    """A method and a backbone that can run on the data."""

    method: Named[Method]
    backbone: Named[Backbone]
    setup: Setup


def choose(data: Loaded, method: str, backbone: str, protocol: Protocol, device: str) -> Choice:
    chosen, network = METHODS.build(method), backbone_for(parse(backbone), data, device)
    profile = data.profile
    if reason := obstacle(chosen.component, network.component, profile.kind, protocol, profile.trusted_share):
        raise InputError(f"{chosen.label} cannot run on {data.label}: {reason}.")
    return Choice(chosen, network, Setup.of(chosen.component, network.component, protocol))


def prepare(data: Loaded, setup: Setup, seed: int, device: str) -> tuple[Task, Draw, Encoded]:
    """With `protocol.validation` 0, the task holds every row of the training split, in order."""
    draw = make_draw(data, DrawSettings(None, 0.0, 0.0, seed, setup.protocol))
    encoded = Encoded.load(stored_encoding(data, setup.backbone, device))
    return (
        make_task(data.profile.kind, data.profile.label_names, encoded, draw, setup.method.needs(), seed),
        draw,
        encoded,
    )
