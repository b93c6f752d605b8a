"""Chooses the executor and the devices that a grid's settings ask for."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial

from noisybench.contracts import InputError
from noisybench.grid.executors.local import Workers, run_in_process
from noisybench.grid.executors.slurm.executor import run_on_slurm
from noisybench.grid.jobs import Job, Watcher
from noisybench.grid.settings import Settings
from noisybench.training.devices import resolve_devices

logger = logging.getLogger(__name__)

Executor = Callable[[Sequence[Job], Watcher], None]
"""Returns once every job has a record."""


def job_devices(settings: Settings) -> list[str]:
    """The devices that the jobs will have, which on Slurm this machine may lack."""
    if not settings.on_slurm:
        return resolve_devices(settings.device)
    device, allowed = ("cuda:0", "cuda") if settings.slurm.gpus else ("cpu", "cpu")
    if settings.device not in ("auto", allowed):
        raise InputError(
            f"--device {settings.device} does not go with gpus = {settings.slurm.gpus} in the grid file's [slurm] "
            "table, which decides the jobs' device. Leave --device out."
        )
    return [device]


def encoding_device(settings: Settings) -> str:
    """Inputs are encoded here, before any job starts."""
    return resolve_devices("auto")[0] if settings.on_slurm and settings.slurm.gpus else job_devices(settings)[0]


@contextmanager
def open_executor(settings: Settings) -> Iterator[Executor]:
    devices = job_devices(settings)
    if settings.debug:
        if settings.time_limit:
            logger.warning("--debug trains in this process, where the time limit cannot stop a cell.")
        yield partial(run_in_process, devices[0])
    elif settings.on_slurm:
        yield partial(run_on_slurm, settings.slurm, devices[0])
    else:
        with closing(Workers(devices, settings.workers)) as workers:
            yield workers.run
