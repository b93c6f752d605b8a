import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from noisybench.contracts import Task
from noisybench.registry.catalogue import BACKBONES
from noisybench_baselines.logistic import Logistic, one_vs_rest
from tests.support import toy_dataset, train


@pytest.mark.parametrize("labels", [1, 2, 5])
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_the_scores_are_scikit_learns(storage, labels):
    split = toy_dataset(labels=labels).train
    inputs = storage(split.inputs)
    scores = one_vs_rest(inputs, split.labels, c=0.1, iterations=200)[0](inputs)
    expected = [LogisticRegression(C=0.1).fit(inputs, column).decision_function(inputs) for column in split.labels.T]
    assert scores.dtype == np.float32
    np.testing.assert_allclose(scores.T, expected, atol=1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("constant", "sign"), [(False, -1), (True, 1)])
def test_a_constant_label_scores_its_smoothed_frequency(constant, sign):
    split = toy_dataset(rows=100).train
    split.labels[:, 1] = constant
    scores = one_vs_rest(split.inputs, split.labels, c=0.1, iterations=200)[0](split.inputs)
    assert scores[:, 1] == pytest.approx(sign * np.log(201))


@pytest.mark.parametrize(("start", "direction"), [(1e-3, 1), (10, -1)])
def test_c_climbs_the_validation_score(start, direction):
    # A weak penalty fits the noise in 60 idle features; a strong one learns only the labels' frequencies.
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(3150, 62))
    labels = inputs[:, :2] + 0.8 * rng.normal(size=(3150, 2)) > [0, 1]
    task = Task("features", ("a", "b"), inputs[:150], labels[:150], None, inputs[150:], labels[150:], seed=0)
    fixed, searched = (Logistic(c=start, steps=steps).fit(task, trainer=None) for steps in (0, 2))
    assert fixed.diagnostics.facts["C"] == start
    assert searched.diagnostics.facts["C"] == pytest.approx(start * 9.0**direction)


def test_without_validation_rows_c_stays():
    outcome = train("logistic[c=0.5]", validation=0, select="last", threshold="nominal").outcome
    assert (outcome.diagnostics.facts["C"], outcome.history) == (0.5, [])


def test_it_says_when_the_solver_stopped_early():
    assert "logistic[iterations=5]" in train("logistic[iterations=1]").outcome.warnings[0]
    assert not train("logistic").outcome.warnings


def test_it_needs_vectors():
    assert Logistic().skip_reason(BACKBONES.build("mlp").component) is None
    assert "tokens" in Logistic().skip_reason(BACKBONES.build("bilstm").component)


def test_it_imports_no_torch():
    code = "import sys, noisybench_baselines.logistic; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
