"""Whatever a program could write against a release, it can still write. Additions must be optional."""

import json
from functools import cache
from importlib import import_module
from pathlib import Path

import pytest

from tests.promises.surface import described, surface

RELEASES = {
    path.parent.name: json.loads(path.read_text())
    for path in (Path(__file__).parents[1] / "fixtures").glob("released-*/surface.json")
}
today = cache(surface)


def broken_calls(old, new):
    """The ways in which a call that fitted the parameters `old` fails on `new`."""

    def name(parameter):
        return parameter.strip("*=")

    places = [name(each) for each in old if not each.startswith("*")]
    if [name(each) for each in new if not each.startswith("*")][: len(places)] != places:
        yield f"the order {places} changed"
    yield from (f"{each} is gone" for each in old if name(each) not in map(name, new))
    required = {name(each) for each in old if not each.endswith("=")}
    yield from (f"{each} is now required" for each in new if not each.endswith("=") and name(each) not in required)


def breaks(old, new):
    yield from broken_calls(old.get("parameters", []), new.get("parameters", []))
    yield from (
        f"subclasses must now define {name}" for name in {*new.get("abstract", ())} - {*old.get("abstract", ())}
    )
    for name, member in old.get("members", {}).items():
        if name in new.get("members", {}):
            yield from (f"{name}: {fault}" for fault in breaks(member, new["members"][name]))
        else:
            yield f"{name} is gone"


def current(name):
    """A name may have moved, as long as it can be imported from where it was."""
    if name in today()["names"]:
        return today()["names"][name]
    module, _, attribute = name.rpartition(".")
    return described(getattr(import_module(module), attribute))


def accepts_as_much(old, new):
    return (
        new["switch"] == old["switch"]
        and new["required"] <= old["required"]
        and new["repeats"] >= old["repeats"]
        and {*new["choices"]} >= {*old["choices"]}
    )


@pytest.mark.parametrize("release", RELEASES)
def test_names_and_arguments(release):
    names = RELEASES[release]["names"]
    assert [f"{name}: {fault}" for name, old in names.items() for fault in breaks(old, current(name))] == []


@pytest.mark.parametrize("release", RELEASES)
def test_commands_and_flags(release):
    for command, old in RELEASES[release]["commands"].items():
        new = today()["commands"][command]
        for flag, usage in old["flags"].items():
            assert accepts_as_much(usage, new["flags"][flag]), f"{command} {flag}"
        kept, added = new["arguments"][: len(old["arguments"])], new["arguments"][len(old["arguments"]) :]
        assert all(accepts_as_much(*pair) for pair in zip(old["arguments"], kept, strict=True)), command
        added += [usage for flag, usage in new["flags"].items() if flag not in old["flags"]]
        assert not any(usage["required"] for usage in added), command


def test_a_release_is_recorded():
    assert "noisybench.contracts.LossMethod" in RELEASES["released-0.1"]["names"]


@pytest.mark.parametrize(
    "new", [["b=", "a", "*c="], ["a", "*c="], ["a", "b", "*c="], ["a", "*b=", "*c="], ["a", "b=", "*c=", "*d"]]
)
def test_a_break_is_noticed(new):
    assert list(broken_calls(["a", "b=", "*c="], new))
    assert not list(broken_calls(["a", "b=", "*c="], ["a=", "b=", "c=", "*d="]))
