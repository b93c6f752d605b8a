"""`make bench`: measures each speed target beside its rival, and prints the table.

Name some of the targets to run only those: python -m scripts.speed.targets metrics start_up
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean
from typing import Any, TypeVar

import loky

from noisybench.results.folder import ResultsFolder
from noisybench.results.records import Record
from scripts.speed import workloads
from scripts.speed.workloads import BILSTM_DOCUMENTS, MlpGrid, timed

T = TypeVar("T")

Verdict = tuple[str, str, bool | None]
"""What was measured, the target, and whether it was met."""
Rows = Iterator[tuple[str, str, Verdict]]

COMMAND = [sys.executable, "-m", "noisybench"]


def seconds_of(*command: str) -> float:
    seconds, ran = timed(subprocess.run, command, capture_output=True, text=True)
    if ran.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{ran.stderr}")
    return seconds


def apart(workload: Callable[..., T], *arguments: Any) -> T:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(workload, *arguments).result()


def run_grid(flags: str, device: str = "cpu") -> tuple[float, list[Record]]:
    """The seconds of a whole `noisybench run`, and its records."""
    with tempfile.TemporaryDirectory() as out:
        seconds = seconds_of(*COMMAND, "run", *flags.split(), "--device", device, "--out", out)
        return seconds, ResultsFolder(Path(out)).records()


def against_textbook(grid: MlpGrid, device: str) -> tuple[float, float]:
    theirs = apart(workloads.textbook_grid, grid, device)  # first, so that both sides find the inputs encoded
    return run_grid(grid.flags, device)[0], theirs


def faster(ours: float, theirs: float, target: float) -> Verdict:
    return f"{theirs / ours:.1f}× faster ({ours:.1f} s, {theirs:.1f} s)", f"{target}×", theirs / ours >= target


def share(ours: float, theirs: float, target: float, unit: str = "s") -> Verdict:
    return f"{ours / theirs:.2f}× ({ours:.2f} {unit}, {theirs:.2f} {unit})", f"≤ {target}×", ours / theirs <= target


def bilstm() -> Rows:
    work = f"A BiLSTM epoch on {BILSTM_DOCUMENTS} Reuters documents", "LibMultiLabel's `BiLSTMLWAN`"
    if find_spec("libmultilabel"):
        yield *work, faster(*apart(workloads.bilstm), target=8)
    else:
        yield *work, ("not run: LibMultiLabel is not installed", "8×", None)


def mlp_grid() -> Rows:
    grid = MlpGrid("reuters")
    theirs = apart(workloads.textbook_grid, grid, "cpu")
    ours, records = run_grid(grid.flags)
    yield f"A grid of {grid.cells} MLP cells on Reuters", "a `DataLoader` and Adam loop", faster(ours, theirs, 2.5)
    epochs = sum(len(training["loss"]) for record in records for training in record.history)
    floor = apart(workloads.matrix_products, grid, epochs) / min(grid.cells, loky.cpu_count())
    yield "The same grid", f"the matrix products of its {epochs} epochs", share(ours, floor, 3)
    if gpu := apart(workloads.gpu_name):
        yield f"The same grid on {gpu}", "that loop on the GPU", faster(*against_textbook(grid, "cuda:0"), 5)
    else:
        yield "The same grid on a GPU", "that loop on the GPU", ("not run: no GPU", "5×", None)


def metrics() -> Rows:
    ours, theirs, peak = apart(workloads.metrics)
    yield "Default metrics on 781,265 × 103 scores", "scikit-learn", faster(ours, theirs, 15)
    yield "Their peak memory, inputs included", "", (f"{peak:.2f} GB", "< 2 GB", peak < 2)


def methods() -> Rows:
    _, records = run_grid("--datasets reuters --methods ilaco,tlcm,bce --no-references --noise 0.4")

    def seconds(method: str) -> float:
        return fmean(record.seconds or 0.0 for record in records if record.cell.method == method)

    for method in ("ilaco", "tlcm"):
        yield f"`{method}` on Reuters, mean of 3 seeds", "`bce`", share(seconds(method), seconds("bce"), 2.3)


def memory() -> Rows:
    def peak(method: str) -> float:
        return apart(workloads.generated_cell, method, 15_449, 3956, 5.3, 1)[1]

    plain = peak("bce")
    for beta in (0.05, 0.001):
        ours = peak(f"ilaco[history_epochs=1,beta={beta}]")
        yield f"Peak memory of `ilaco`, β = {beta}, at 15,449 × 3,956", "`bce`", share(ours, plain, 1.3, "GB")


def scaling() -> Rows:
    method = "ilaco[history_epochs=2]"
    usual, large = (apart(workloads.generated_cell, method, rows, 90, 1.3, 5) for rows in (7770, 77_700))
    yield "Time of `ilaco` on 77,700 rows", "7,770 rows", share(large[0], usual[0], 12)
    yield "Its peak memory", "7,770 rows", share(large[1], usual[1], 10, "GB")


def start_up() -> Rows:
    commands = [*COMMAND, "--help"], [sys.executable, "-c", "import torch"]
    ours, theirs = (min(seconds_of(*command) for _ in range(3)) for command in commands)
    yield "`--help`", "importing torch", share(ours, theirs, 0.33)


def second_run() -> Rows:
    with tempfile.TemporaryDirectory() as out:
        flags = ["--methods", "ilaco,tlcm", "--noise", "0.2,0.4,0.6", "--device", "cpu", "--out", out]
        first, second = (seconds_of(*COMMAND, "run", *flags) for _ in range(2))
    yield "The README's grid, run again", "its first run", share(second, first, 0.1)


TARGETS = {
    target.__name__: target for target in (bilstm, mlp_grid, metrics, methods, memory, scaling, start_up, second_run)
}


def main(names: list[str]) -> None:
    if unknown := set(names) - TARGETS.keys():
        raise SystemExit(f"There is no target {min(unknown)}. Choose from: {', '.join(TARGETS)}.")
    print("| Work | Against | Measured | Target | Met |\n| --- | --- | --- | --- | --- |", flush=True)
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NOISYBENCH_CACHE"] = cache
        for name in names or TARGETS:
            for work, rival, (measured, target, met) in TARGETS[name]():
                verdict = "" if met is None else "yes" if met else "**no**"
                print(f"| {work} | {rival} | {measured} | {target} | {verdict} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
