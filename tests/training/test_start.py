"""Each output starts at the constant that is best under the method's own loss."""

import numpy as np
import pytest
import torch
from scipy import sparse
from scipy.special import logit

from noisybench.contracts import LossMethod, Method, Stage
from noisybench.toolkit.losses import asl, bce
from noisybench.training.start import best_constants
from tests.support import train

PRIOR, CPU = np.array([0.002, 0.05, 0.3, 0.7]), torch.device("cpu")


@pytest.mark.parametrize(
    ("loss", "best"),
    [
        (bce, logit(PRIOR)),
        (lambda z, y: ((1 + 4 * y) * bce(z, y)).mean(), logit(PRIOR) + np.log(5)),
        (lambda z, y: (z - y).square(), PRIOR),
    ],
)
def test_known_optima(loss, best):
    assert best_constants(loss, PRIOR, CPU) == pytest.approx(best, abs=0.005)


def test_asl_starts_where_its_training_would_stand_still():
    logits = torch.tensor(best_constants(asl, PRIOR, CPU), requires_grad=True)
    asl(logits, torch.tensor(PRIOR)).sum().backward()
    assert logits.grad.abs().max() < 1e-3
    assert logits[0] > logit(PRIOR[0]) + 4


@pytest.mark.parametrize(
    "loss",
    [lambda z, y: (z.sigmoid() - y).abs(), lambda z, y: -y * z.log_softmax(dim=1), lambda z, y: bce(z, y) / y.sum()],
)
def test_a_loss_with_no_optimum_for_each_label_leaves_the_frequencies(loss):
    assert best_constants(loss, PRIOR, CPU) == pytest.approx(logit(PRIOR), abs=0.005)


def test_a_plugin_that_gives_only_a_loss_gets_its_start():
    class Shifted(LossMethod):
        def loss(self, logits, targets):
            return bce(logits - 3, targets)

    frozen = "mlp[hidden=16,learning_rate=1e-9]"
    assert train(Shifted(), backbone=frozen).scores == pytest.approx(train("bce", backbone=frozen).scores + 3, abs=0.01)
    assert train(Shifted(warmup=1), backbone=frozen).scores == pytest.approx(train("bce", backbone=frozen).scores)


def test_a_trained_network_goes_on_from_where_it_is():
    class Twice(Method):
        def fit(self, task, trainer):
            network = trainer.train().network
            before = network.head.bias.detach().clone()
            model = trainer.train(network=network, stage=Stage(recipe={"learning_rate": 1e-9}, first_loss=asl))
            torch.testing.assert_close(network.head.bias, before)
            return model

    assert train(Twice()).outcome.predictor.epoch is not None


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, torch.tensor])
def test_any_method_that_corrects_its_targets_starts_at_their_means(form):
    class Corrects(Method):
        def fit(self, task, trainer):
            return trainer.train(targets=form(np.full(task.labels.shape, 0.9, np.float32)))

    network = train(Corrects(), backbone="mlp[hidden=16,learning_rate=1e-9]").outcome.predictor.network
    assert network.head.bias.detach().sigmoid().numpy() == pytest.approx(0.9, abs=0.005)
