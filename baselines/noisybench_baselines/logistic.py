"""One logistic regression for each label, by scikit-learn, on the backbone's encoded vectors.

It does nothing about noise but regularise. Nor does it use the trainer, or torch.
"""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import logit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.multiclass import OneVsRestClassifier

from noisybench.contracts import (
    Array,
    Backbone,
    Diagnostics,
    Fitted,
    Labels,
    Matrix,
    Method,
    NetworkSpec,
    Predictor,
    Task,
    Trainer,
    option,
)

_STEP = 3.0


@dataclass(frozen=True)
class LinearModel:
    weights: Array
    """Features by labels."""
    biases: Array

    def __call__(self, inputs: Matrix) -> Array:
        return (inputs @ self.weights + self.biases).astype(np.float32, copy=False)


def one_vs_rest(inputs: Matrix, labels: Labels, c: float, iterations: int) -> tuple[LinearModel, int]:
    """The model, and how many of its labels had not converged. A constant label scores its smoothed frequency."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Label .* is present in all training examples")
        warnings.simplefilter("ignore", ConvergenceWarning)
        # A single column would be read as two classes, to the same effect.
        targets = labels if labels.shape[1] > 1 else labels[:, 0]
        fitted = OneVsRestClassifier(LogisticRegression(C=c, max_iter=iterations)).fit(inputs, targets)
    weights = np.zeros((inputs.shape[1], labels.shape[1]), np.float32)
    biases = logit((labels.sum(axis=0) + 0.5) / (len(labels) + 1)).astype(np.float32)
    unconverged = 0
    for label, estimator in enumerate(fitted.estimators_):
        if isinstance(estimator, LogisticRegression):
            weights[:, label], biases[label] = estimator.coef_[0], estimator.intercept_[0]
            unconverged += int(estimator.n_iter_[0] >= iterations)
    return LinearModel(weights, biases), unconverged


class Logistic(Method):
    citation = "Pedregosa et al. Scikit-learn: Machine Learning in Python. JMLR 2011."
    faithfulness = "follows the authors' code"
    departures = (
        "C is chosen on the noisy validation rows, by micro-averaged average precision, where other methods choose "
        "an epoch. The library's default of 1 fits the noise.",
    )
    uses_trainer = False

    c: float = option(0.003, "Inverse strength of the L2 penalty, to start from", gt=0, search=(1e-4, 10.0), log=True)
    steps: int = option(4, "C is tripled, or cut to a third, at most this often while validation gains", ge=0)
    iterations: int = option(200, "The most iterations of L-BFGS for one label", ge=1)

    def skip_reason(self, backbone: Backbone) -> str | None:
        encoded = backbone.encodes_to()
        return None if encoded == "vectors" else f"it needs vectors, and this backbone encodes to {encoded}"

    def fit(self, task: Task, trainer: Trainer) -> Fitted:
        c, model, unconverged = self.search(task)
        advice = f"{unconverged} labels had not converged. Try logistic[iterations={5 * self.iterations}]."
        return Fitted(model, Diagnostics(facts={"C": c}, warnings=[advice] if unconverged else []))

    def save_predictor(self, predictor: Predictor) -> dict[str, Array]:
        assert isinstance(predictor, LinearModel)
        return {"weights": predictor.weights, "biases": predictor.biases}

    def restore_predictor(self, arrays: Mapping[str, Array], spec: NetworkSpec, trainer: Trainer) -> LinearModel:
        return LinearModel(arrays["weights"], arrays["biases"])

    def search(self, task: Task) -> tuple[float, LinearModel, int]:
        """Climb from `c`: upwards or, if the first step up loses, downwards."""

        def fitted(c: float) -> tuple[float, LinearModel, int]:
            return c, *one_vs_rest(task.inputs, task.labels, c, self.iterations)

        def score(model: LinearModel) -> float:
            return average_precision_score(task.validation_labels.ravel(), model(task.validation_inputs).ravel())

        best = start = fitted(self.c)
        for factor in (_STEP, 1 / _STEP):
            if best is not start or not task.validation_labels.any():
                break
            for _ in range(self.steps):
                tried = fitted(best[0] * factor)
                if score(tried[1]) <= score(best[1]):
                    break
                best = tried
        return best
