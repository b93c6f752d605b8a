"""A method must leave its task as it found it."""

from dataclasses import is_dataclass

import numpy as np

from noisybench.authoring.exam import Breach, Exam
from noisybench.authoring.toy_cell import ToyCell, dense
from noisybench.contracts import Matrix, Task


def require_untouched(task: Task, cell: ToyCell, exam: Exam) -> None:
    original = cell.new_task()
    if change := _change(task, original):
        again = cell.new_task()
        raise Breach(
            change,
            "Work on a copy, such as task.labels.copy() or trainer.tensor(task.labels). torch.from_numpy and "
            "torch.as_tensor share the array's memory. To train on other labels, pass trainer.train(targets=...).",
            exam.code.of_change(lambda: cell.train(again), lambda: _change(again, original)),
        )


def _change(task: Task, original: Task) -> str | None:
    arrays = _arrays(task)
    for name, before in _arrays(original).items():
        if not np.array_equal(dense(arrays[name]), dense(before)):
            return f"It changed {name}."
        if isinstance(before, np.ndarray) and arrays[name].flags.writeable and not before.flags.writeable:
            return f"It made {name} writeable."
    return None


def _arrays(task: Task) -> dict[str, Matrix]:
    names = ("labels", "validation_labels", "groups", "inputs", "validation_inputs")
    arrays = {f"task.{name}": getattr(task, name) for name in names}
    for need, extra in task.extras.items():
        parts = vars(extra) if is_dataclass(extra) else {"": extra}
        arrays |= {f"the task's {need} {name}".strip(): value for name, value in parts.items()}
    return arrays
