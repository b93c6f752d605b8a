"""A plugin that was written against a release still runs, unchanged."""

import json
from pathlib import Path

from tests.processes import add_plugin, noisybench, results

PLUGIN = Path(__file__).parents[1] / "fixtures/released-0.1/plugin/outsider.py"


def test_each_of_its_parts_runs_in_a_grid(tmp_path):
    add_plugin(tmp_path / "site", "outsider", PLUGIN.read_text())
    (tmp_path / "rows.seed").write_text("7")
    flags = "--methods brier[power=1.5],relabel --datasets signs,rows.seed --backbone tanh --noise-model coin"
    more = "--noise 0.1 --seeds 1 --metrics mAP,agreement --no-references --device cpu --debug"
    ran = noisybench(tmp_path, "run", *flags.split(), *more.split())
    assert ran.returncode == 0, ran.stderr
    table = results(tmp_path / "results")
    assert list(table.status) == ["ok"] * 4
    assert table[["mAP", "agreement"]].min().min() > 80  # chance is 38 and 62
    records = [json.loads(path.read_text()) for path in (tmp_path / "results/cells").iterdir()]
    facts = [record["diagnostics"]["facts"] for record in records if record["cell"]["method"] == "relabel"]
    assert facts == [{"each row once an epoch": True, "features": 16}] * 2
