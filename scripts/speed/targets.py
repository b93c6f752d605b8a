"""`make bench`: measures each speed target beside its rival, and prints the table.

Name some of the targets to run only those: python -m scripts.speed.targets metrics start_up
"""

import json
import os
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import loky
import pandas as pd

from scripts.speed.workloads import BILSTM_DOCUMENTS, RATES, SEEDS, timed

COMMAND = Path(sys.executable).with_name("noisybench")


def output_of(*command):
    ran = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if ran.returncode:
        raise SystemExit(f"{' '.join(ran.args)} failed:\n{ran.stderr}")
    return ran.stdout


def workload(name, *arguments):
    return json.loads(output_of(sys.executable, "-m", "scripts.speed.workloads", name, json.dumps(arguments)))


def grid(flags, device="cpu"):
    """The seconds of a whole `noisybench run`, and its results."""
    with tempfile.TemporaryDirectory() as out:
        seconds, _ = timed(output_of, COMMAND, "run", *flags.split(), "--device", device, "--out", out)
        return seconds, pd.read_csv(f"{out}/results.csv")


def faster(ours, theirs, target):
    return f"{theirs / ours:.1f}× faster ({ours:.1f} s, {theirs:.1f} s)", f"{target}×", theirs / ours >= target


def share(ours, theirs, target, unit="s"):
    return f"{ours / theirs:.2f}× ({ours:.2f} {unit}, {theirs:.2f} {unit})", f"≤ {target}×", ours / theirs <= target


def bilstm():
    work = f"A BiLSTM epoch on {BILSTM_DOCUMENTS} Reuters documents", "LibMultiLabel's `BiLSTMLWAN`"
    if not find_spec("libmultilabel"):
        yield *work, "not run: LibMultiLabel is not installed", "8×", None
        return
    yield *work, *faster(**workload("bilstm"), target=8)


def mlp_grid():
    flags = f"--datasets reuters --methods bce --no-references --noise {','.join(map(str, RATES))} --seeds {SEEDS}"
    cells = len(RATES) * SEEDS
    work, rival = f"A grid of {cells} MLP cells on Reuters", "a `DataLoader` and Adam loop"
    theirs = workload("textbook_grid", "cpu")  # first, so that both sides find the inputs encoded
    ours, _ = grid(flags)
    yield work, rival, *faster(ours, theirs, 2.5)
    floor = workload("matrix_products") * cells / min(cells, loky.cpu_count())
    yield "The same grid", "its matrix products alone", f"{ours / floor:.1f}× ({ours:.1f} s, {floor:.1f} s)", "", None
    if gpu := workload("gpu_name"):
        measured = faster(grid(flags, "cuda:0")[0], workload("textbook_grid", "cuda:0"), 5)
        yield f"The same grid on {gpu}", "that loop on the GPU", *measured
    else:
        yield "The same grid on a GPU", "that loop on the GPU", "not run: no GPU", "5×", None


def metrics():
    found = workload("metrics")
    yield "Default metrics on 781,265 × 103 scores", "scikit-learn", *faster(found["ours"], found["theirs"], 15)
    yield "Their peak memory, inputs included", "", f"{found['peak']:.2f} GB", "< 2 GB", found["peak"] < 2


def methods():
    seconds = (
        grid("--datasets reuters --methods ilaco,tlcm,bce --no-references --noise 0.4")[1].groupby("method").seconds
    )
    for method in ("ilaco", "tlcm"):
        yield (
            f"`{method}` on Reuters, mean of 3 seeds",
            "`bce`",
            *share(seconds.mean()[method], seconds.mean()["bce"], 2.3),
        )


def memory():
    def peak(method):
        return workload("generated_cell", method, 15_449, 3956, 5.3, 1)["peak"]

    plain = peak("bce")
    for beta in (0.05, 0.001):
        ours = peak(f"ilaco[history_epochs=1,beta={beta}]")
        yield f"Peak memory of `ilaco`, β = {beta}, at 15,449 × 3,956", "`bce`", *share(ours, plain, 1.3, "GB")


def scaling():
    usual, large = (workload("generated_cell", "ilaco[history_epochs=2]", rows, 90, 1.3, 5) for rows in (7770, 77_700))
    yield "Time of `ilaco` on 77,700 rows", "7,770 rows", *share(large["seconds"], usual["seconds"], 12)
    yield "Its peak memory", "7,770 rows", *share(large["peak"], usual["peak"], 10, "GB")


def start_up():
    commands = [COMMAND, "--help"], [sys.executable, "-c", "import torch"]
    yield (
        "`--help`",
        "importing torch",
        *share(*(min(timed(output_of, *c)[0] for _ in range(3)) for c in commands), 0.33),
    )


def second_run():
    with tempfile.TemporaryDirectory() as out:
        command = [COMMAND, "run", "--methods", "ilaco,tlcm", "--noise", "0.2,0.4,0.6", "--device", "cpu", "--out", out]
        first, second = (timed(output_of, *command)[0] for _ in range(2))
    yield "The README's grid, run again", "its first run", *share(second, first, 0.1)


TARGETS = {
    target.__name__: target for target in (bilstm, mlp_grid, metrics, methods, memory, scaling, start_up, second_run)
}


def main(names):
    if unknown := set(names) - TARGETS.keys():
        raise SystemExit(f"There is no target {min(unknown)}. Choose from: {', '.join(TARGETS)}.")
    print("| Work | Against | Measured | Target | Met |\n| --- | --- | --- | --- | --- |", flush=True)
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NOISYBENCH_CACHE"] = cache
        for name in names or TARGETS:
            for *cells, met in TARGETS[name]():
                print("|", " | ".join([*cells, "" if met is None else "yes" if met else "**no**"]), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
