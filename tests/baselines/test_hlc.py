import numpy as np
import pytest

from noisybench_baselines.hlc import Hlc, corrected_sets, dependences, holistic_score
from tests.support import tensor, toy_dataset, train

P = tensor([[0.9, 0.8, 0.1, 0.05]] * 4)
A = tensor([[0, 0.7, 0.1, 0.1], [0.6, 0, 0.2, 0.1], [0.1, 0.2, 0, 0.1], [0.1, 0.1, 0.2, 0]])
SETS = tensor([[1, 1, 0, 0], [0, 0, 1, 1], [1, 0, 1, 0], [0, 0, 0, 0]])


def test_scores_count_ordered_pairs():
    assert holistic_score(SETS, P, A, 0.5).tolist() == pytest.approx([1.5, 0.225, 0.6, 0])


def test_only_the_set_far_below_the_predicted_one_is_replaced():
    corrected = corrected_sets(P.logit(), SETS, A, 0.5, 0.32)
    assert corrected.tolist() == [[1, 1, 0, 0], [1, 1, 0, 0], [1, 0, 1, 0], [0, 0, 0, 0]]


def test_corrections_happen_in_five_epochs():
    thresholds = [Hlc(threshold=0.4).threshold_at(epoch) for epoch in range(-1, 7)]
    assert thresholds == pytest.approx([0, 0.4, 0.32, 0.24, 0.16, 0.08, 0, 0])


def test_dependences_are_conditional_shares_and_zero_for_an_unused_label():
    labels = np.array([[1, 1, 0], [1, 0, 0]], bool)
    assert dependences(labels).tolist() == [[0, 0.5, 0], [1, 0, 0], [0, 0, 0]]


def test_a_training_undoes_swaps_and_keeps_each_row_s_count():
    run = train("hlc", toy_dataset(rows=600), "mlp[hidden=16,learning_rate=0.03]", noise="swap", rate=0.2, epochs=10)
    corrected, observed = run.outcome.diagnostics.corrected, run.task.labels
    assert (corrected.sum(axis=1) == observed.sum(axis=1)).all()
    assert (corrected != run.draw.clean).sum() < 0.9 * (observed != run.draw.clean).sum()
