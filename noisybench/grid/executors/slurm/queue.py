"""What Slurm's controller says. `sacct` is never asked: it needs accounting, which a cluster may lack."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

_ENDED = {
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
}
_SECONDS_TO_ANSWER = 120


class SlurmError(Exception):
    """A Slurm command failed, with this message."""


@dataclass(frozen=True)
class Queued:
    id: str
    """`ARRAY_INDEX`, or a plain number for a job submitted alone."""
    state: str
    reason: str
    script: Path

    @property
    def ended(self) -> bool:
        return self.state in _ENDED

    @property
    def stuck(self) -> bool:
        """Waiting for something that only a person can change."""
        return self.state == "PENDING" and bool(re.search(r"held|^Partition|Per(Job|Node)", self.reason, re.IGNORECASE))


def array_of(job_id: str) -> str:
    return job_id.partition("_")[0]


def index_of(job_id: str) -> int:
    return int(job_id.partition("_")[2] or 0)


def read_queue(name: str) -> dict[str, Queued]:
    """This user's jobs of that name, by id. Ended ones stay listed for some minutes."""
    flags = ["--me", "--all", "--array", "--noheader", "--states=all", f"--name={name}", "--format=%i|%T|%r|%o"]
    rows = [line.split("|", 3) for line in _ask("squeue", *flags).splitlines()]
    return {row[0]: Queued(row[0], row[1], row[2], Path(row[3])) for row in rows if re.fullmatch(r"\d+(_\d+)?", row[0])}


def longest_array(wanted: int) -> int:
    limits = re.findall(r"(?:^MaxArraySize\s*=\s*|max_array_tasks=)(\d+)", _ask("scontrol", "show", "config"), re.M)
    return max(1, min([wanted, *map(int, limits)]))


def _ask(*command: str) -> str:
    # A user's SQUEUE_PARTITION and the like would hide jobs, which would then count as lost.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    try:
        done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=_SECONDS_TO_ANSWER)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SlurmError(f"{command[0]}: {error}") from error
    if done.returncode:
        raise SlurmError(done.stderr.strip())
    return done.stdout
