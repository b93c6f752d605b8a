"""Job arrays. Each has a folder in the cache for submitit's files and the keys of its cells, in order."""

import io
import json
import os
import shlex
import shutil
import sys
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, suppress
from pathlib import Path
from typing import Any

from noisybench.grid.executors.slurm.queue import SlurmError
from noisybench.grid.executors.slurm.table import SlurmTable
from noisybench.grid.jobs import Job
from noisybench.toolkit.files import write_text
from noisybench.toolkit.folders import cache_folder

_KEYS = "keys.json"
_LOG_LINES = 40
_WARNING_SECONDS = 90
"""How long before its time limit a job is told to queue itself again."""


def submit_array(
    jobs: Sequence[Job], device: str, table: SlurmTable, name: str, after: Iterable[str]
) -> tuple[Path, list[str]]:
    """Queues the jobs to start after the arrays `after`, and returns their folder and their ids."""
    import submitit

    from noisybench.grid.executors.slurm.node import CellOnNode

    folder = cache_folder() / "slurm" / name / uuid.uuid4().hex
    # Written first: if this process dies in sbatch, the next one still knows what the queue holds.
    write_text(folder / _KEYS, json.dumps([job.header.key for job in jobs]))
    # Python takes the batch shell's place. Under srun, some versions of Slurm would give it only one of its CPUs.
    executor = submitit.SlurmExecutor(folder, table.requeues, python=f"exec {shlex.quote(sys.executable)}")
    warning = f"B:{submitit.JobEnvironment.USR_SIG}@{_WARNING_SECONDS}"
    executor.update_parameters(
        job_name=name,
        use_srun=False,
        additional_parameters={"requeue": True, "signal": warning, **table.extra},
        **_parameters(jobs, table, sorted(after)),
    )
    try:
        with _sbatch_environment(table), redirect_stderr(io.StringIO()):  # submitit prints what it also raises
            submitted = executor.map_array(CellOnNode(), jobs, [device] * len(jobs))
    except submitit.core.utils.FailedJobError as error:
        raise SlurmError(str(error).strip()) from error
    return folder, [job.job_id for job in submitted]


@contextmanager
def _sbatch_environment(table: SlurmTable) -> Iterator[None]:
    """This process may itself be a job, whose variables must not pass on. submitit's remedy removes too many."""
    from submitit.helpers import clean_env

    given = table.model_dump(exclude_none=True) | table.extra
    defaults = [f"SBATCH_{name.upper()}" for name in ("account", "partition", "qos") if name not in given]
    needed = ["SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "SUBMITIT_PREEMPT_SIGNAL", *defaults]
    kept = {name: os.environ[name] for name in needed if name in os.environ}
    with clean_env():
        os.environ.update(kept)
        yield


def array_keys(folder: Path) -> list[str]:
    """Empty if the cache was cleared or damaged; such jobs fail as they start."""
    with suppress(FileNotFoundError, ValueError):
        return json.loads((folder / _KEYS).read_bytes())
    return []


def log_tail(folder: Path, job_id: str) -> str:
    with suppress(FileNotFoundError):
        return "\n".join((folder / f"{job_id}_0_log.out").read_text(errors="replace").splitlines()[-_LOG_LINES:])
    return ""


def remove_arrays_except(name: str, in_use: Iterable[Path]) -> None:
    folders = {folder.name: folder for folder in (cache_folder() / "slurm" / name).glob("*")}
    used = {folder.name for folder in in_use}
    if used <= folders.keys():  # otherwise some job's folder is unknown, and may be any of these
        for unused in folders.keys() - used:
            shutil.rmtree(folders[unused], ignore_errors=True)


def _parameters(jobs: Sequence[Job], table: SlurmTable, after: list[str]) -> dict[str, Any]:
    return {
        "partition": table.partition,
        "account": table.account,
        "time": table.time,
        "gres": ":".join(filter(None, ["gpu", table.gpu_type, "1"])) if table.gpus else None,
        "cpus_per_task": table.cpus or max(job.header.cell.protocol.threads for job in jobs),
        "ntasks_per_node": 1,
        "mem": table.memory,
        "array_parallelism": table.parallelism or len(jobs),
        "dependency": ":".join(["afterany", *after]) if after else None,
        "stderr_to_stdout": True,
        "wckey": None,  # submitit's own is refused by clusters that enforce them
    }
