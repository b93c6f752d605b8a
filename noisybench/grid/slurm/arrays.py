"""Job arrays. Each has a folder in the cache for submitit's files and the keys of its cells, in order."""

import json
import shlex
import shutil
import sys
import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from noisybench.grid.jobs import Job
from noisybench.grid.slurm.queue import SlurmError
from noisybench.grid.slurm.table import SlurmTable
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

    from noisybench.grid.slurm.node import CellOnNode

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
        with submitit.helpers.clean_env():  # this process may itself be a job
            submitted = executor.map_array(CellOnNode(), jobs, [device] * len(jobs))
    except submitit.core.utils.FailedJobError as error:
        raise SlurmError(str(error).strip()) from error
    return folder, [job.job_id for job in submitted]


def array_keys(folder: Path) -> list[str]:
    """Empty if the cache was cleared; such jobs fail as they start."""
    with suppress(FileNotFoundError):
        return json.loads((folder / _KEYS).read_bytes())
    return []


def log_tail(folder: Path, job_id: str) -> str:
    with suppress(FileNotFoundError):
        return "\n".join((folder / f"{job_id}_0_log.out").read_text(errors="replace").splitlines()[-_LOG_LINES:])
    return ""


def remove_arrays_except(name: str, in_use: Iterable[Path]) -> None:
    for folder in set((cache_folder() / "slurm" / name).glob("*")).difference(in_use):
        shutil.rmtree(folder, ignore_errors=True)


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
