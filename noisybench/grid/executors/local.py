"""Runs jobs in worker processes on this machine."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait

import loky

from noisybench.grid.executors.worker import start_worker
from noisybench.grid.jobs import Job, Watcher
from noisybench.grid.run_cell import run_cell

_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
_LIGHT_CELLS_PER_GPU = 4


class Worker:
    """A pool of one process: if it is killed, only its own cell is lost."""

    def __init__(self, device: str) -> None:
        self.device = device
        self.pool = self._new_pool()

    def submit(self, run: Callable[[Job, str], None], job: Job) -> Future[None]:
        try:
            return self.pool.submit(run, job, self.device)
        except loky.BrokenProcessPool:
            self.replace()
            return self.pool.submit(run, job, self.device)

    def replace(self) -> None:
        self.stop()
        self.pool = self._new_pool()

    def stop(self) -> None:
        self.pool.shutdown(kill_workers=True)

    @staticmethod
    def _new_pool() -> loky.ProcessPoolExecutor:
        return loky.ProcessPoolExecutor(1, initializer=start_worker, initargs=(os.getpid(),), env=_ONE_THREAD)


def default_workers(jobs: Sequence[Job], devices: Sequence[str]) -> int:
    cores = max(1, loky.cpu_count() // max(job.header.cell.protocol.threads for job in jobs))
    if devices[0] == "cpu":
        return cores
    per_card = _LIGHT_CELLS_PER_GPU if all(job.light for job in jobs) else 1
    return max(len(devices), min(cores, per_card * len(devices)))


class Workers:
    """They live until `close`, so that the rounds of a tuning import torch once."""

    def __init__(self, devices: Sequence[str], count: int | None) -> None:
        self.devices, self.count = devices, count
        self.workers: list[Worker] = []

    def run(self, jobs: Sequence[Job], watcher: Watcher) -> None:
        count = min(self.count or default_workers(jobs, self.devices), len(jobs))
        self.workers += [Worker(self.devices[index % len(self.devices)]) for index in range(len(self.workers), count)]
        waiting, idle = deque(jobs), self.workers[:count]
        running: dict[Future[None], tuple[Worker, Job]] = {}
        while waiting or running:
            while waiting and idle:
                worker, job = idle.pop(), waiting.popleft()
                running[worker.submit(run_cell, job)] = worker, job
            watcher.running([job for _, job in running.values()])
            for future in wait(running, timeout=0.5, return_when=FIRST_COMPLETED).done:
                worker, job = running.pop(future)
                if error := future.exception():
                    _record_loss(job, error)
                    worker.replace()
                elif worker.device != "cpu" and _failed(job):
                    worker.replace()  # a CUDA error would spoil this process's later cells too
                idle.append(worker)
                watcher.recorded(job)

    def close(self) -> None:
        for worker in self.workers:
            worker.stop()


def run_in_process(device: str, jobs: Sequence[Job], watcher: Watcher) -> None:
    for job in jobs:
        watcher.running([job])
        run_cell(job, device)
        watcher.recorded(job)


def _failed(job: Job) -> bool:
    record = job.folder.record(job.header.key)
    return record is None or record.status == "failed"


def _record_loss(job: Job, error: BaseException) -> None:
    killed = isinstance(error, loky.BrokenProcessPool)
    reason = "Its worker was killed, perhaps for lack of memory. Try fewer --workers." if killed else repr(error)
    job.record_loss(reason, str(error))
