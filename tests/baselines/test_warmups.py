"""Default warm-ups, which must end before the network's best epoch."""

import pytest

from noisybench.kit.toys import ToyCell, toy_dataset
from noisybench.registry.catalogue import BACKBONES, METHODS
from noisybench.registry.specs import Spec
from noisybench.results.records import Protocol


@pytest.mark.parametrize(
    ("name", "options", "usual"),
    [
        *((name, {}, 5) for name in ("gce", "mllsc", "hlc", "balancemix")),
        ("nem", {"rate_epochs": 1}, 3),
        ("wsic", {"mode": "noisy-only"}, 10),
    ],
)
def test_a_warm_up_lasts_one_epoch_on_a_wide_layer_unless_it_is_given(name, options, usual):
    def losses(backbone, **given):
        components = METHODS.build(Spec(name, options | given)).component, BACKBONES.build(backbone).component
        cell = ToyCell(*components, toy_dataset("text"), protocol=Protocol(epochs=3, select="last"))
        return cell.train().outcome.history[-1]["loss"]

    assert losses("wide") == losses("wide", warmup=1) != losses("wide", warmup=usual)
    assert losses("mlp") == losses("mlp", warmup=usual) != losses("mlp", warmup=1)
