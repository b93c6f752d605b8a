"""What each suite is. Any change to its grid, its search or its tasks takes a new version."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from noisybench.contracts import InputError
from noisybench.registry.catalogue import suggestion
from noisybench.results.records import Cell


@dataclass(frozen=True, eq=False)
class Suite:
    name: str
    version: int
    noise_models: Mapping[str, tuple[str, ...]]
    """By dataset. The learning rate is searched under the first, at the first seed."""
    settings: Mapping[str, Any]
    rate_factors: tuple[float, ...]
    """Of the method's own learning rate. Among equal scores, the earliest wins."""

    @property
    def label(self) -> str:
        return f"{self.name}-{self.version}"

    @property
    def results_file(self) -> Path:
        return Path(__file__).with_name(self.label) / "results.csv"

    @property
    def tasks_file(self) -> Path:
        return self.results_file.with_name("tasks.json")

    @property
    def grid(self) -> dict[str, Any]:
        """In the form of a grid file."""
        overrides = [{"dataset": name, "noise_model": models} for name, models in self.noise_models.items()]
        return {**self.settings, "datasets": [*self.noise_models], "references": False, "overrides": overrides}

    @cached_property
    def checksums(self) -> dict[str, dict[str, str]]:
        """By `task_name`: of its data, splits, trusted rows and noisy labels."""
        return json.loads(self.tasks_file.read_bytes())


def task_name(cell: Cell) -> str:
    return f"{cell.dataset}, {cell.noise_model}, seed {cell.seed}"


_SYNTHETIC, _REAL = ("flip", "swap", "instance"), ("real",)

CORE = Suite(
    name="core",
    version=1,
    noise_models={
        "digits": _SYNTHETIC,
        "reuters": _SYNTHETIC,
        "bibtex": _SYNTHETIC,
        "openi": _REAL,
        "goemotions-gpt4": _REAL,
        "brighter": _REAL,
    },
    settings={
        "noise": 0.4,
        "trusted": 0.1,
        "seeds": 5,
        "backbone": "mlp",
        "select": "validation",
        "threshold": "robust",
        "validation": 0.1,
        "metrics": ["P@1", "mAP", "CF1", "OF1"],
    },
    rate_factors=(1.0, 0.3, 3.0),
)

SUITES = {name: suite for suite in [CORE] for name in (suite.name, suite.label)}


def suite_named(name: str) -> Suite:
    if name not in SUITES:
        raise InputError(f"This noisybench has no suite {name!r}. {suggestion(name, SUITES)}")
    return SUITES[name]
