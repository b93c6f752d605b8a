"""Training where some pairs are unknown."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import sparse
from torch.nn.functional import binary_cross_entropy_with_logits as bce

from noisybench.contracts import LossMethod, Method, Stage
from noisybench.kit.toys import ToyCell, toy_dataset, with_inputs, with_unknown_labels
from noisybench.pipeline.protocol import make_trainer
from noisybench.registry.catalogue import BACKBONES, METHODS
from noisybench_baselines.bce import Bce

DATA = with_unknown_labels(toy_dataset(), 0.5)
THIN = with_inputs(DATA, lambda name, inputs: sparse.csr_array(inputs * (inputs > 2)))
BACKBONE = BACKBONES.build("mlp[hidden=8,dropout=0,input_dropout=0,batch_size=32,learning_rate=0.02]").component


class ByPair(LossMethod):
    def loss(self, logits, targets):
        return bce(logits, targets, reduction="none")


class Summed(LossMethod):
    def loss(self, logits, targets):
        return bce(logits, targets, reduction="sum")


class Softmax(LossMethod):
    def loss(self, logits, targets):
        return -(logits.log_softmax(dim=1) * targets).sum(dim=1)


class AssumesAbsent(Bce):
    def fit(self, task, trainer):
        return trainer.train()


class EveryPair(Method):
    reads_known = True

    def fit(self, task, trainer):
        return trainer.train(stage=Stage(every_pair=True))


def scores(method, data=DATA, **changes):
    cell = ToyCell(method, BACKBONE, data)
    return cell.train(replace(cell.new_task(), **changes)).scores


@pytest.mark.parametrize("data", [DATA, THIN])
def test_the_fast_path_the_general_one_and_a_loss_method_agree(data):
    class Hooked(Bce):
        reads_known = True

        def fit(self, task, trainer):
            network = trainer.network()
            network.register_forward_hook(lambda *arguments: None)
            return trainer.train(network=network)

    np.testing.assert_allclose(scores(ByPair(), data), scores(Bce(), data), atol=1e-4)
    np.testing.assert_allclose(scores(Hooked(), data), scores(Bce(), data), atol=1e-4)


@pytest.mark.parametrize("method", [Bce(), ByPair(), Summed(), Softmax()])
def test_a_label_that_is_never_known_is_never_trained(method):
    known = DATA.train.known.copy()
    known[:, 0] = False
    backbone = BACKBONES.build("linear[weight_decay=0]").component
    trained = ToyCell(method, backbone, replace(DATA, train=replace(DATA.train, known=known))).train()
    model = trained.outcome.predictor
    moved = (model.network.head.weight - model.trainer.network().head.weight).abs().amax(dim=1)
    assert moved[0] < 1e-6 < moved[1:].min()


def test_a_sparse_mask_trains_as_a_dense_one():
    known = ToyCell(Bce(), BACKBONE, DATA).draw.known
    assert np.array_equal(scores(Bce(), known=sparse.csr_array(known)), scores(Bce()))


def test_a_new_fit_has_to_declare_again_that_it_reads_the_mask():
    assert ToyCell(AssumesAbsent(), BACKBONE, DATA).new_task().known is None
    assert np.array_equal(scores(AssumesAbsent()), scores(Bce(), known=None))
    assert scores(Bce()).mean() > scores(AssumesAbsent()).mean() + 0.3


@pytest.mark.parametrize("name", ["asl", "gce", "hill", "sce", "crossfit", "finetune", "trusted-only", "veit"])
def test_the_built_in_methods_that_are_said_to_leave_unknown_pairs_out_get_the_mask(name):
    assert ToyCell(METHODS.build(name).component, BACKBONE, DATA).new_task().known is not None


def test_every_pair_counts_unknown_ones_from_the_start():
    np.testing.assert_allclose(scores(EveryPair()), scores(AssumesAbsent()), atol=1e-4)


def test_outputs_start_at_the_frequency_among_known_pairs():
    cell = ToyCell(Bce(), BACKBONE, DATA)
    task = cell.new_task()
    start = make_trainer(cell.setup, task, cell.encoded.state).network().head.bias.detach()
    wanted = (task.labels.sum(axis=0) + 0.5) / (task.known.sum(axis=0) + 1)
    torch.testing.assert_close(start.sigmoid(), torch.tensor(wanted).float())
