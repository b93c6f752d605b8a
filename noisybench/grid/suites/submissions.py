"""A submission: one method's results on a suite, with where they came from, as a folder for a pull request."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from noisybench.contracts import InputError
from noisybench.grid.command_files import read_written_by
from noisybench.grid.suites.definitions import Suite, suite_named, task_name
from noisybench.grid.suites.standing import obstacle, shipped
from noisybench.reports.results_csv import read_cells, read_text
from noisybench.reports.selection import grouped
from noisybench.results.records import DEFAULT_METRICS, OUTSIDE, Frozen, Record
from noisybench.results.version import RESULTS_VERSION

SUBMISSION_FORMAT = 1
ABOUT_FILE, RESULTS_FILE, CODE_FOLDER = "submission.json", "results.csv", "code"


class Submission(Frozen):
    format: int = SUBMISSION_FORMAT
    suite: str
    method: str
    written_by: str
    """The version of noisybench."""
    trained_outside: bool
    plugin: str | None
    """The installed plugin that offers the method, if it is no file."""
    source: str | None
    """Where its author says that the code is."""
    environments: list[dict[str, str]]
    """The devices and libraries that trained its cells."""
    files: dict[str, str]
    """The `checksum` of each other file, by its path in the folder."""


def checksum(content: bytes) -> str:
    """SHA-256, whichever line ends git gave the file."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def read_submission(folder: Path) -> list[Record]:
    """Checks all that can be checked without training: that it is whole, unedited and of this suite's tasks."""
    about = read_written_by("submit", Submission, folder / ABOUT_FILE)
    _require_files(folder, about.files)
    records = [record for record, _ in read_cells(read_text(folder / RESULTS_FILE), str(folder / RESULTS_FILE))]
    try:
        described = about.method, about.trained_outside
        if any((record.display_name, OUTSIDE in record.marks) != described for record in records):
            raise InputError(f"{RESULTS_FILE} holds other results than {ABOUT_FILE} describes.")
        require_rankable(suite_named(about.suite), records)
    except InputError as error:
        raise InputError(f"{folder}: {error}") from None
    return records


def require_rankable(suite: Suite, records: Sequence[Record]) -> None:
    """They are one method's."""
    name = records[0].display_name
    if name in {record.display_name for record in shipped(suite)}:
        raise InputError(f"{name} is on {suite.label} already. Give yours another name.")
    if reason := next(filter(None, (obstacle(suite, record) for record in records)), None):
        raise InputError(f"{name} has cells {reason}.")
    finished = Counter(task_name(record.cell) for record in records if record.status == "ok")
    if lacking := [task for task in suite.checksums if finished[task] != 1]:
        raise InputError(
            f"{name} has no single finished result for {len(lacking)} of the {len(suite.checksums)} tasks, "
            f"such as {lacking[0]}. Run or import the whole suite."
        )
    if len({record.sources["method"] for record in records}) > 1:
        raise InputError(f"{name} has cells of several versions of its code. Run the whole suite again.")
    if any(len({each.cell.method for each in own}) > 1 for own in grouped(records, _dataset).values()):
        raise InputError(f"{name} has other options at some seeds or noise models of a dataset than at the rest.")
    for record in records:
        if any(value is None or not 0 <= value <= 100 for value in map(record.metrics.get, DEFAULT_METRICS)):
            raise InputError(f"{task_name(record.cell)}: a score is missing, or is no percentage.")


def is_outdated(records: Sequence[Record]) -> bool:
    return any(record.sources["harness"] != str(RESULTS_VERSION) for record in records)


def _dataset(record: Record) -> str:
    return record.cell.dataset


def _require_files(folder: Path, listed: Mapping[str, str]) -> None:
    paths = (path for path in folder.rglob("[!.]*") if path.is_file() and "__pycache__" not in path.parts)
    found = {path.relative_to(folder).as_posix(): checksum(path.read_bytes()) for path in paths}
    for name in sorted((found.keys() | listed.keys()) - {ABOUT_FILE}):
        if found.get(name) != listed.get(name):
            fault = "is missing" if name not in found else "has changed" if name in listed else "was added"
            raise InputError(f"{folder / name} {fault} since `noisybench submit` wrote the folder. Submit again.")
