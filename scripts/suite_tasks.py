"""Writes the checksums of a new suite's tasks: python -m scripts.suite_tasks core. A suite that has them is frozen."""

import json
import sys

from noisybench.grid.expansion import expand_cells
from noisybench.grid.request import Request
from noisybench.grid.resolved import resolve
from noisybench.grid.suites.definitions import suite_named
from noisybench.grid.suites.tasks import task_checksums


def main(name: str) -> None:
    path = suite_named(name).tasks_file
    if path.exists():
        raise SystemExit(f"{path} exists. Other tasks take a new version of the suite.")
    cells = expand_cells(resolve(Request.of({"suite": name, "methods": "bce"})), "cpu")
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(task_checksums(cells), indent=1) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
