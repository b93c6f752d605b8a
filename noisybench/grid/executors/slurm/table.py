"""The `[slurm]` table of a grid file."""

import math
import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, NonNegativeInt, PositiveInt

from noisybench.registry.catalogue import validated

LEAST_MINUTES = 5
"""A job is stopped up to two and a half minutes before its limit, and saves its state once a minute."""

_OWN_FIELD = {
    "time": "time",
    "partition": "partition",
    "account": "account",
    "mem": "memory",
    "cpus-per-task": "cpus",
    **dict.fromkeys(["gres", "gpus", "gpus-per-node", "gpus-per-task"], "gpus and gpu_type"),
}
_RESERVED = {"array", "dependency", "error", "job-name", "nodes", "ntasks", "ntasks-per-node", "output", "signal"}


def _minutes(value: Any) -> int:
    text = str(value).strip()
    if clock := re.fullmatch(r"(?:(\d+)-)?(\d+):(\d\d):(\d\d)", text):
        days, hours, minutes, seconds = (int(part or 0) for part in clock.groups())
        total = (days * 24 + hours) * 60 + minutes + math.ceil(seconds / 60)
    elif text.isdecimal():
        total = int(text)
    else:
        raise ValueError(f'{text!r} is not a number of minutes, "HH:MM:SS" or "DAYS-HH:MM:SS".')
    if total < LEAST_MINUTES:
        raise ValueError(f"{total} minutes are too few for a job to save its state. Give at least {LEAST_MINUTES}.")
    return total


def _memory(value: Any) -> str:
    if size := re.fullmatch(r"(\d+) ?([MGT])B?", str(value).strip().upper()):
        return size[1] + size[2]
    raise ValueError(f'{value!r} is not a whole number with a unit, such as "16G" or "500M".')


def _one_line(text: str) -> str:
    if not text.isprintable():
        raise ValueError(f"{text!r} must be one line of text.")
    return text


Line = Annotated[str, AfterValidator(_one_line)]


def _sbatch_flags(flags: dict[str, Any]) -> dict[str, Any]:
    spelled = {name.lstrip("-").replace("_", "-"): value for name, value in flags.items()}
    for name in spelled:
        if name in _OWN_FIELD:
            raise ValueError(f"for {name}, set {_OWN_FIELD[name]} in [slurm] itself.")
        if name in _RESERVED:
            raise ValueError(f"noisybench sets {name} itself. Remove it.")
        if not re.fullmatch(r"[a-z][a-z-]+", name):
            raise ValueError(f"{name!r} is not the long name of an sbatch flag, such as qos.")
    return {name: value for name, value in spelled.items() if value is not False}


class SlurmTable(BaseModel):
    """What each job asks for. A job is one cell or one trial."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    partition: Line | None = None
    account: Line | None = None
    time: Annotated[int, BeforeValidator(_minutes)] = 60
    gpus: Literal[0, 1] = 0
    gpu_type: Line | None = None
    cpus: PositiveInt | None = None
    memory: Annotated[str, BeforeValidator(_memory)] | None = None
    parallelism: PositiveInt | None = None
    array_size: PositiveInt = 1000
    requeues: NonNegativeInt = 10
    """How often a job that reaches its time limit is queued again."""
    extra: Annotated[dict[str, bool | int | Line], AfterValidator(_sbatch_flags)] = {}


def read_table(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    table = validated(SlurmTable, {name.replace("-", "_"): item for name, item in value.items()}, "[slurm]")
    if table.gpu_type and not table.gpus:
        raise ValueError("gpu_type needs gpus = 1.")
    return table
