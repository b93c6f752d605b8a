import pytest

from noisybench.grid.request import Request
from noisybench.registry import specs


def values(count):
    return "|".join(map(str, range(1, count + 1)))


@pytest.mark.parametrize(
    ("flag", "sweep"),
    [
        ("--methods", f"gce[warmup={values(999)},lr_scale={values(999)}]"),
        ("--methods", f"gce[warmup={values(100)},lr_scale={values(100)}]"),  # too many only over both datasets
        ("--backbone", f"mlp[hidden={values(300)},batch_size={values(300)}]"),
        ("--datasets", f"yeast[a={values(999)},b={values(999)}]"),
        ("--rerun", f"gce[warmup={values(999)},lr_scale={values(999)}]"),
    ],
    ids=range(5),
)
def test_too_large_a_sweep_is_refused_before_it_is_written_out(cli, monkeypatch, flag, sweep):
    built, spec = [], specs.Spec

    def counted(*arguments):
        built.append(1)
        assert len(built) < 5000
        return spec(*arguments)

    monkeypatch.setattr(specs, "Spec", counted)
    ran = cli("run", "--dry-run", flag, sweep)
    assert (ran.exit_code, "the limit is 100,000" in ran.stderr) == (2, True)


def test_a_rate_that_one_dataset_cannot_take_names_it(cli, tmp_path):
    rows = (f"word{row} and more,{'a;b;c' if row % 5 else 'a'}" for row in range(40))
    (tmp_path / "dense.csv").write_text("\n".join(["text,labels", *rows]))
    ran = cli("run", "--datasets", "yeast,dense.csv", "--noise", "0.6", "--methods", "bce", "--seeds", "1")
    assert (ran.exit_code, "Error: dense.csv: A rate of 0.6" in ran.stderr) == (2, True)


@pytest.mark.parametrize(("text", "seconds"), [(90, 90), ("90s", 90), ("1.5 m", 90), ("2H", 7200)])
def test_a_time_limit_takes_a_unit(text, seconds):
    assert Request.of({"time_limit": text}).settings.time_limit == seconds


@pytest.mark.parametrize("text", ["0", "-5", "1:30", "soon"])
def test_a_bad_time_limit_is_refused(cli, text):
    assert "such as 90s, 30m or 2h" in cli("run", "--time-limit", text).stderr
