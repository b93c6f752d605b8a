"""The command as users run it, in a process of its own, with plugins beside it."""

import os
import subprocess
import sys
import textwrap
import time

import pandas as pd

COMMAND = [sys.executable, "-m", "noisybench"]
TIMES = ["seconds", "processor_seconds"]
TINY = ["--datasets", "yeast", "--noise", "0.4", "--epochs", "2", "--backbone", "mlp[hidden=8]", "--device", "cpu"]


def add_plugin(site, name, source):
    """Lay a one-module distribution out in `site`, as an installer would."""
    info = site / f"{name}-1.dist-info"
    info.mkdir(parents=True, exist_ok=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[noisybench]\n{name} = {name}\n")
    (site / f"{name}.py").write_text(textwrap.dedent(source))


def environment(folder, **more):
    path = os.pathsep.join(filter(None, [str(folder / "site"), os.environ.get("PYTHONPATH")]))
    return os.environ | {"PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": "1", "COLUMNS": "80", **more}


def noisybench(folder, *arguments, **more):
    """Runs in `folder`, with the plugins of `folder`/site."""
    return subprocess.run(
        [*COMMAND, *arguments], cwd=folder, env=environment(folder, **more), capture_output=True, text=True, timeout=600
    )


def results(folder):
    return pd.read_csv(folder / "results.csv")


def wait_until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
