import os
import signal
import subprocess
import sys

import psutil
import pytest
from pandas.testing import assert_frame_equal

from noisybench.results.folder import ResultsFolder
from tests.processes import COMMAND, TIMES, TINY, add_plugin, environment, noisybench, results, wait_until

FAULTY = """
    import os, pathlib, signal, time
    import numpy as np
    from noisybench.contracts import LossMethod, Method, hookimpl

    class Raises(Method):
        name = "raises"
        def fit(self, task, trainer):
            print("chatter")
            if not os.environ.get("MENDED"):
                raise KeyError("oops")
            return trainer.train()

    class Diverges(LossMethod):
        name = "diverges"
        def loss(self, logits, targets):
            return logits * float("inf")

    class Nan(Method):
        name = "nan"
        def fit(self, task, trainer):
            return lambda inputs: np.full((len(inputs), len(task.label_names)), np.nan)

    class Killed(Method):
        name = "killed"
        def fit(self, task, trainer):
            os.kill(os.getpid(), signal.SIGKILL)

    class Exhausts(Method):
        name = "exhausts"
        def fit(self, task, trainer):
            import torch
            raise torch.OutOfMemoryError()

    class Waits(Method):
        name = "waits"
        def fit(self, task, trainer):
            if os.environ.get("WAIT"):
                pathlib.Path("waiting").touch()
                time.sleep(600)
            return trainer.train()

    HOARD = []

    class Leaks(Method):
        name = "leaks"
        spare: int = 0
        def fit(self, task, trainer):
            import psutil, resource
            model = trainer.train()
            resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 100_000_000, -1))
            for _ in range(100 - self.spare):
                HOARD.append(bytearray(1_050_000))
            return model

    class Hungry(Method):
        name = "hungry"
        def fit(self, task, trainer):
            bytearray(80_000_000)
            return trainer.train()

    @hookimpl
    def noisybench_methods():
        return [Raises, Diverges, Nan, Killed, Exhausts, Waits, Leaks, Hungry]
"""
ONE_SEED = ["run", *TINY, "--seeds", "1", "--no-references"]
GRID = [*ONE_SEED, "--methods", "ilaco,waits,tlcm,bce"]


def test_failing_cells_are_recorded_while_the_rest_finish_and_are_retried(tmp_path):
    add_plugin(tmp_path / "site", "faulty", FAULTY)
    ran = noisybench(tmp_path, *ONE_SEED, "--methods", "killed,raises,diverges,nan,exhausts,bce", "--workers", "1")
    records = {record.cell.method: record for record in ResultsFolder(tmp_path / "results").records()}
    assert ran.returncode == 1
    assert records.pop("bce").status == "ok"
    assert {record.status for record in records.values()} == {"failed"}
    causes = {"killed": "killed", "raises": "oops", "diverges": "epoch 1", "nan": "NaN", "exhausts": "fewer --workers"}
    assert all(cause in records[method].reason for method, cause in causes.items())
    assert 'raise KeyError("oops")' in records["raises"].traceback
    assert "Traceback" not in ran.stderr
    assert "chatter" not in ran.stdout

    again = noisybench(tmp_path, *ONE_SEED, "--methods", "raises,bce", "--debug", MENDED="1")
    assert (again.returncode, "2 cells, 1 to train" in again.stderr) == (0, True)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on memory")
def test_a_leak_costs_no_other_cell(tmp_path):
    add_plugin(tmp_path / "site", "faulty", FAULTY)
    methods = "leaks,hungry,leaks[spare=50],hungry[lr_scale=2]"  # the second leak does not fail its own cell
    noisybench(tmp_path, *ONE_SEED, "--methods", methods, "--workers", "1", "--time-limit", "1h")
    assert results(tmp_path / "results").query("status != 'ok'").method.tolist() == ["leaks"]


def test_a_cell_that_hangs_fails_at_the_time_limit_and_the_grid_goes_on(tmp_path):
    add_plugin(tmp_path / "site", "faulty", FAULTY)
    methods = "waits,waits[lr_scale=2]"
    ran = noisybench(tmp_path, *ONE_SEED, "--workers", "1", "--time-limit", "0.2s", "--methods", methods, WAIT="1")
    reasons = results(tmp_path / "results").reason.tolist()
    assert (ran.returncode, reasons) == (1, ["It reached the time limit of 0.2 s. Raise --time-limit."] * 2)


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    add_plugin(folder / "site", "faulty", FAULTY)
    assert noisybench(folder, *GRID, "--debug").returncode == 0
    return results(folder / "results").drop(columns=TIMES)


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(("how", "workers"), [("Ctrl-C", "1"), ("kill -9", "2")])
def test_an_interrupted_run_leaves_no_worker_and_resumes_to_the_same_numbers(tmp_path, uninterrupted, how, workers):
    add_plugin(tmp_path / "site", "faulty", FAULTY)
    folder, command = ResultsFolder(tmp_path / "results"), [*GRID, "--workers", workers]
    with (tmp_path / "log").open("w") as log:
        run = subprocess.Popen(
            [*COMMAND, *command],
            cwd=tmp_path,
            env=environment(tmp_path, WAIT="1"),
            stderr=log,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
        )
    try:
        wait_until(lambda: (tmp_path / "waiting").exists() and folder.records())
        children = psutil.Process(run.pid).children(recursive=True)
        if how == "Ctrl-C":
            os.killpg(run.pid, signal.SIGINT)
            assert run.wait(120) == 130
            assert "Traceback" not in (tmp_path / "log").read_text()
    finally:
        run.kill()
        run.wait()
    assert children
    wait_until(lambda: not any(map(alive, children)), 60)
    finished = folder.records()
    assert {record.status for record in finished} == {"ok"}

    assert noisybench(tmp_path, *command).returncode == 0
    assert all(record in folder.records() for record in finished)
    assert_frame_equal(results(folder.path).drop(columns=TIMES), uninterrupted, check_exact=True)
