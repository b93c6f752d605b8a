"""`make bench-compare`: times the speed suite at a commit and in the working tree, and fails on a slowdown."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

MARGIN = 1.4
ROUNDS = 3


def best_times(tree: Path, report: Path) -> dict[str, float]:
    # PYTHONPATH comes before the editable install, so each side runs its own code.
    path = os.pathsep.join(str(tree / folder) for folder in (".", "plugins", "baselines"))
    command = [sys.executable, "-m", "pytest", "tests/speed", "--benchmark-only", f"--benchmark-json={report}"]
    command.append("--benchmark-timer=time.process_time")
    ran = subprocess.run(command, cwd=tree, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True)
    if ran.returncode:
        raise SystemExit(f"The speed suite failed in {tree}:\n{ran.stdout}{ran.stderr}")
    return {found["name"]: found["stats"]["min"] for found in json.loads(report.read_text())["benchmarks"]}


def main(commit: str) -> None:
    base: dict[str, float] = {}
    now: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as scratch:
        checkout = Path(scratch, "base")
        checkout.mkdir()
        archive = subprocess.run(["git", "archive", commit], stdout=subprocess.PIPE)
        if archive.returncode:
            raise SystemExit("Name the commit to compare with, as in: make bench-compare BASE=main")
        subprocess.run(["tar", "-x", "-C", checkout], input=archive.stdout, check=True)
        # A busy moment can slow either side, which could fake a slowdown or hide one.
        for _ in range(ROUNDS):
            for best, tree in ((base, checkout), (now, Path.cwd())):
                for name, seconds in best_times(tree, Path(scratch, "report.json")).items():
                    best[name] = min(seconds, best.get(name, seconds))
    ratios = {name: now[name] / base[name] for name in now if name in base}
    for name, ratio in ratios.items():
        print(f"{ratio:5.2f}×  {1000 * base[name]:8.1f} ms → {1000 * now[name]:8.1f} ms  {name}")
    if slower := [name for name, ratio in ratios.items() if ratio > MARGIN]:
        raise SystemExit(f"More than {MARGIN}× slower than {commit}: {', '.join(slower)}")


if __name__ == "__main__":
    main(sys.argv[1])
