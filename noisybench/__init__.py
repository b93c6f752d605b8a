"""noisybench: the benchmark for multi-label classification under label noise."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from noisybench.api.arrays import corrupt, evaluate
    from noisybench.api.auditing import audit
    from noisybench.api.datasets import load_dataset
    from noisybench.api.estimator import NoisyLabelClassifier
    from noisybench.api.evaluating import evaluate_model
    from noisybench.api.fitting import fit
    from noisybench.api.joining import export_tasks, import_scores, submit
    from noisybench.api.leaderboards import leaderboard
    from noisybench.api.predicting import load_model, predict
    from noisybench.api.reviewing import review
    from noisybench.api.running import run
    from noisybench.api.tuning import tune

__all__ = [
    "NoisyLabelClassifier",
    "audit",
    "corrupt",
    "evaluate",
    "evaluate_model",
    "export_tasks",
    "fit",
    "import_scores",
    "leaderboard",
    "load_dataset",
    "load_model",
    "predict",
    "review",
    "run",
    "submit",
    "tune",
]

# Loaded on first use, so that importing a contract or asking for --help stays quick.
_MODULES = {
    "NoisyLabelClassifier": "estimator",
    "audit": "auditing",
    "corrupt": "arrays",
    "evaluate": "arrays",
    "evaluate_model": "evaluating",
    "export_tasks": "joining",
    "fit": "fitting",
    "import_scores": "joining",
    "leaderboard": "leaderboards",
    "load_dataset": "datasets",
    "load_model": "predicting",
    "predict": "predicting",
    "review": "reviewing",
    "run": "running",
    "submit": "joining",
    "tune": "tuning",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'noisybench' has no attribute {name!r}")
    return getattr(import_module(f"noisybench.api.{_MODULES[name]}"), name)
