"""Hill, SPLC, SCE, ELR, large-loss and MLLSC: worked examples, identities, and their effect in a training."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from noisybench.toolkit.losses import bce
from noisybench_baselines import elr
from noisybench_baselines.hill import Hill
from noisybench_baselines.large_loss import LargeLoss, largest_negatives
from noisybench_baselines.mllsc import Mllsc
from noisybench_baselines.sce import Sce
from noisybench_baselines.splc import Splc
from tests.support import tensor, train

Z, Y = tensor([[2, -1, 0.5], [-3, 1, 0]]), tensor([[1, 0, 0], [0, 0, 1]])
X_LOGITS, X_LABELS = tensor([[0.9, 0.2, 0.2, 0.9]]).logit(), tensor([[1, 1, 0, 0]])
LATE = 99
EAGER = "mlp[hidden=16,learning_rate=0.03]"


def close(actual, expected):
    np.testing.assert_allclose(actual.detach(), expected, atol=1e-5)


def gradient(loss, logits):
    logits = logits.clone().requires_grad_()
    return torch.autograd.grad(loss(logits).sum(), logits)[0]


def test_hill_and_its_gradient_through_the_focusing_weight():
    close(Hill().loss(Z, Y).sum(), 1.567802)
    close(gradient(lambda z: Hill().loss(z, Y), Z), [[-0.052581, 0.115969, 0.165680], [0.006123, 0.115969, -0.768235]])


def test_splc_corrects_from_the_second_epoch_and_without_the_margin():
    method = Splc(threshold=0.6, warmup=1)
    close(method.loss(Z, Y, Y == 0, 0).sum(), 1.826574)
    close(method.loss(Z, Y, Y == 0, 1).sum(), 0.837525)


def test_sce():
    close(Sce(alpha=0.1, beta=1).loss(Z, Y).mean(), 3.571701)


def test_elr_at_the_first_visit():
    present = elr.belief(Z)
    past = elr.remembered(torch.zeros_like(present), present, 0.7)
    close((bce(Z, Y) + 3 * elr.regulariser(past, present)).mean(), -0.085155)


def test_elr_remembers_without_gradient_and_stays_finite_when_certain():
    present = elr.belief(torch.tensor([[-200.0, 200.0]], requires_grad=True))
    past = elr.remembered(present.detach(), present, 0.7)
    assert not past.requires_grad
    assert elr.regulariser(past, present).isfinite().all()


@pytest.mark.parametrize(("mode", "expected"), [("reject", 0.196987), ("temporary", 0.328210), ("permanent", 0.328210)])
def test_large_loss(mode, expected):
    losses, stored = LargeLoss(mode=mode).loss(Z, Y, 0.25)
    close(losses.mean(), expected)
    assert stored.nonzero().tolist() == [[1, 1]]


def test_large_loss_gradients_are_those_of_no_label_or_of_a_positive():
    selected = tensor([[0, 0, 1], [0, 1, 0]])
    close(gradient(lambda z: LargeLoss(mode="reject").loss(z, Y, 0.25)[0], Z), (Z.sigmoid() - Y) * (1 - selected))
    close(gradient(lambda z: LargeLoss(mode="temporary").loss(z, Y, 0.25)[0], Z), Z.sigmoid() - Y - selected)


@given(st.integers(0, 150), st.integers(0, 1000))
def test_large_loss_selects_the_share_of_all_pairs_but_never_a_positive(percent, seed):
    rng = np.random.default_rng(seed)
    losses, targets = tensor(rng.random((10, 10))), tensor(rng.random((10, 10)) < 0.3)
    selected, _ = largest_negatives(losses, targets, percent / 100)  # 0.07 × 100 is just above 7
    assert selected.sum() == min(percent, (targets == 0).sum())
    assert not targets[selected].any()


@pytest.mark.parametrize(("mode", "expected"), [("reject", [0, 0.002, 0.004]), ("permanent", [0, 0.002, 0.002])])
def test_large_loss_schedule(mode, expected):
    method = LargeLoss(mode=mode, share=0.02, warmup=1)
    assert [method.batch_share(epoch, 10) for epoch in range(3)] == pytest.approx(expected)


def test_permanent_corrections_accumulate_and_only_add():
    run = train("large-loss[mode=permanent,share=0.06,warmup=1]", epochs=3)
    corrected = run.outcome.diagnostics.corrected
    assert corrected[run.task.labels].all()
    sizes = np.array([128, len(corrected) - 128]) * 5
    assert (corrected & ~run.task.labels).sum() == 2 * (np.ceil(0.02 * sizes) - 1).sum()


@pytest.mark.parametrize(
    ("form", "expected"),
    [("bce", [0.105361, 0.223144, 0.223144, 0.105361]), ("focal", [0.014202, 0.000624, 0.008926, 0.001054])],
)
def test_mllsc(form, expected):
    method = Mllsc(form=form, keep_from=0.55, add_from=0.6)
    close(method.corrected(X_LOGITS, X_LABELS), [[1, 0, 0, 1]])
    close(method.loss(X_LOGITS, X_LABELS, corrects=True), [expected])


@pytest.mark.parametrize("form", ["bce", "focal"])
def test_mllsc_with_open_thresholds_is_its_warm_up(form):
    opened = Mllsc(form=form, keep_from=0, add_from=1.1).loss(100 * Z, Y, corrects=True)
    close(opened, Mllsc(form=form).loss(100 * Z, Y, corrects=False))


@pytest.mark.parametrize(
    "loss",
    [
        Hill(gamma=0.5).loss,
        Sce().loss,
        lambda z, y: Splc(gamma=0.5).loss(z, y, y == 0, LATE),
        lambda z, y: Mllsc(form="focal", gamma=0.5).loss(z, y, corrects=False),
    ],
)
def test_extreme_logits_give_finite_losses_and_gradients(loss):
    logits, labels = torch.tensor([[-200.0, 200.0, -200.0, 200.0]]), X_LABELS.float()
    assert loss(logits, labels).isfinite().all()
    assert gradient(lambda z: loss(z, labels), logits).isfinite().all()


@pytest.mark.parametrize(
    ("off", "on"),
    [
        ("sce[alpha=1,beta=0,warmup=1]", "sce[alpha=1,beta=1,warmup=1]"),
        ("elr[strength=0,warmup=1]", "elr[strength=1,warmup=1]"),
        ("large-loss[share=0,warmup=1]", "large-loss[share=0.2,warmup=1]"),
        ("mllsc[form=bce,keep_from=0,add_from=2,warmup=1]", "mllsc[form=bce,keep_from=0.5,warmup=1]"),
        ("splc[gamma=0,margin=0,threshold=1]", "splc[gamma=0,margin=0,threshold=0.5,warmup=1]"),
    ],
)
def test_a_training_is_bce_exactly_when_the_method_is_switched_off(off, on):
    plain, without, within = (train(spec, backbone=EAGER, select="last").scores for spec in ("bce", off, on))
    np.testing.assert_allclose(without, plain, atol=1e-4)
    assert np.abs(within - plain).max() > 0.01
