import numpy as np
import pandas as pd
import pytest

from noisybench.contracts import Diagnostics
from noisybench.registry.catalogue import METHODS
from tests.auditing.scripted import AUDIT, LABELS, SCORES, TEXTS
from tests.auditing.world import World


@pytest.fixture
def verdict(monkeypatch):
    """Sets what nem finds, and collects the tasks that it is given."""

    def script(scores=SCORES, **diagnostics):
        tasks = []

        def audit(self, task, trainer):
            tasks.append(task)
            suspicion = np.zeros(task.labels.shape, np.float32)
            for (row, name), score in scores.items():
                suspicion[row, task.label_names.index(name)] = score
            return Diagnostics(suspicion=suspicion, **diagnostics)

        monkeypatch.setattr(METHODS.load("nem"), "audit", audit)
        return tasks

    return script


@pytest.fixture
def tickets(cli, verdict):
    verdict()
    columns = {"id": ["-1", "002", "c", "d"], "text": [f"{text} shared words" for text in TEXTS]}
    pd.DataFrame(columns | {"labels": ["|".join(row) for row in LABELS]}).to_csv("tickets.csv", index=False)


@pytest.fixture
def audited(cli, tickets):
    result = cli("audit", "tickets.csv", *AUDIT)
    assert result.exit_code == 0, result.stderr
    return result


@pytest.fixture
def world(cli):
    """Audited by its own scores, so that nothing trains."""
    made = World()
    made.audit()
    return made
