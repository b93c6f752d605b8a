"""Submits jobs and waits for their records. It keeps no state: Slurm's queue says what is under way."""

import logging
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from noisybench.contracts import InputError
from noisybench.grid.executors.slurm.arrays import array_keys, log_tail, remove_arrays_except, submit_array
from noisybench.grid.executors.slurm.queue import Queued, SlurmError, array_of, index_of, longest_array, read_queue
from noisybench.grid.executors.slurm.table import SlurmTable
from noisybench.grid.jobs import Job, Watcher
from noisybench.pipeline.rescoring import completed
from noisybench.registry.fingerprint import digest
from noisybench.results.folder import ResultsFolder
from noisybench.toolkit.extras import require_extra

logger = logging.getLogger(__name__)

_SHORTEST_PAUSE, _LONGEST_PAUSE = 1.0, 30.0
_RECORD_DELAY = 90.0
"""Seconds that a network file system may take to show a record written on another machine."""

_ADVICE = {
    "TIMEOUT": "Raise time or requeues in [slurm].",
    "OUT_OF_MEMORY": "Raise memory in [slurm].",
    "CANCELLED": "The same command submits it again.",
}
_SHARED_FOLDERS = "The results folder, NOISYBENCH_CACHE and this Python must be at the same paths on every node."


def job_name(folder: ResultsFolder) -> str:
    """Shared by all jobs of one results folder, and by no others."""
    return f"noisybench-{digest(str(folder.path.resolve()))[:10]}"


def require_slurm() -> None:
    require_extra("submitit", "slurm")
    if not all(map(shutil.which, ["sbatch", "scontrol", "squeue", "srun"])):
        raise InputError("Slurm's commands are not on the PATH. Run this on a login node, or use --executor local.")


def run_on_slurm(table: SlurmTable, device: str, jobs: Sequence[Job], watcher: Watcher) -> None:
    grid = _Grid(table, device, jobs, watcher)
    try:
        grid.run()
    except KeyboardInterrupt:
        logger.info("The jobs stay on Slurm. To stop them: scancel --name %s", grid.name)
        raise


def _cause(job_id: str, state: str, log: str) -> tuple[str, str]:
    """The reason and the traceback of a job that ended without a record."""
    if "timed-out too many times" in log:  # submitit gave up just before the limit, so Slurm saw a plain failure
        state = "TIMEOUT"
    advice = _ADVICE.get(state, f"Its log is the record's traceback. {_SHARED_FOLDERS}")
    return f"Slurm job {job_id} ended as {state}. {advice}", log


@dataclass
class _Sent:
    job: Job
    array: Path
    found_ending: bool = False
    """True if this command found it already ending. It was no attempt of this command's, which still owes one."""
    ended: float | None = None


class _Grid:
    def __init__(self, table: SlurmTable, device: str, jobs: Sequence[Job], watcher: Watcher) -> None:
        self.table, self.device, self.watcher = table, device, watcher
        self.folder = jobs[0].folder
        self.name = job_name(self.folder)
        self.waiting = {job.header.key: job for job in jobs}
        self.sent: dict[str, _Sent] = {}
        self.warned: set[str] = set()

    def run(self) -> None:
        started = time.monotonic()
        while self.waiting or self.sent:
            try:
                self._step()
            except SlurmError as error:
                if not self.sent:
                    raise InputError(f"Slurm took no job: {error}\nCheck the grid file's [slurm] table.") from error
                self._warn_once(f"Slurm refused, and will be asked again: {error}")
            if self.sent:  # the longer the wait, the less often the controller is asked
                time.sleep(min(_SHORTEST_PAUSE + (time.monotonic() - started) / 50, _LONGEST_PAUSE))

    def _step(self) -> None:
        with self.folder.lock("slurm"):  # two commands must not both find a cell missing from the queue
            queue = read_queue(self.name)
            self._collect(queue)
            live = [queued for queued in queue.values() if not queued.ended]
            in_use = [*(queued.script.parent for queued in live), *(sent.array for sent in self.sent.values())]
            remove_arrays_except(self.name, in_use)
            if self.waiting:
                self._adopt(live)
                self._submit({array_of(queued.id) for queued in live})

    def _collect(self, queue: dict[str, Queued]) -> None:
        running = []
        for job_id, sent in list(self.sent.items()):
            queued = queue.get(job_id)
            if queued is None or queued.ended:
                self._conclude(job_id, queued.state if queued else "CANCELLED")
                continue
            sent.ended = None
            if queued.state == "RUNNING":
                running.append(sent.job)
            elif queued.stuck:
                self._warn_once(f"Slurm is holding back job {array_of(job_id)}: {queued.reason}.")
        self.watcher.running(running)

    def _conclude(self, job_id: str, state: str) -> None:
        sent = self.sent[job_id]
        job = sent.job
        if job.new_record() is None:
            # A second look is always taken: a pre-empted job may show as ended just before it is queued again.
            first_look, sent.ended = sent.ended is None, sent.ended or time.monotonic()
            if first_look or (state == "COMPLETED" and time.monotonic() - sent.ended < _RECORD_DELAY):
                return
            if not sent.found_ending:
                job.record_loss(*_cause(job_id, state, log_tail(sent.array, job_id)))
        del self.sent[job_id]
        self._report_or_wait(job)

    def _report_or_wait(self, job: Job) -> None:
        """An earlier command's job may have lacked this one's metrics or curves."""
        record = job.new_record()
        if record and record.status == "ok":
            whole = completed(record.under(job.header), job.metrics, job.folder)
            if whole is None or not job.done_by(whole):
                # Only a newer record counts from now on, or a job that is lost would be submitted for ever.
                job, record = replace(job, planned=record.written), None
            elif whole != record:
                job.folder.write(whole)
        if record:
            self.watcher.recorded(job)
        else:
            self.waiting[job.header.key] = job

    def _adopt(self, live: list[Queued]) -> None:
        """Takes over the jobs that another command submitted, and the records that they wrote meanwhile."""
        keys = {array: array_keys(array) for array in {queued.script.parent for queued in live}}
        before = len(self.sent)
        for queued in live:
            array = queued.script.parent
            if keys[array] and (job := self.waiting.pop(keys[array][index_of(queued.id)], None)):
                self.sent[queued.id] = _Sent(job, array, found_ending=queued.state == "COMPLETING")
        if adopted := len(self.sent) - before:
            logger.info("Jobs that are on Slurm already, and not submitted again: %d.", adopted)
        for key in list(self.waiting):
            self._report_or_wait(self.waiting.pop(key))

    def _submit(self, live_arrays: set[str]) -> None:
        size = longest_array(self.table.array_size)
        while jobs := list(self.waiting.values())[:size]:
            # Slurm limits each array by itself, so only a chain of arrays keeps to the parallelism.
            after = live_arrays if self.table.parallelism else set()
            array, ids = submit_array(jobs, self.device, self.table, self.name, after)
            for job_id, job in zip(ids, jobs, strict=True):
                self.sent[job_id] = _Sent(self.waiting.pop(job.header.key), array)
            live_arrays = {array_of(ids[0])}
            logger.info(
                "Jobs submitted to Slurm: %d, with the id %s and the name %s.", len(ids), array_of(ids[0]), self.name
            )

    def _warn_once(self, message: str) -> None:
        if message not in self.warned:
            self.warned.add(message)
            logger.warning("%s", message)
