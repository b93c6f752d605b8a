"""The public surface as plain data. Run it on a release to record that release: python -m tests.promises.surface"""

import dataclasses
import inspect
import json
import pkgutil
from enum import EnumType
from importlib import import_module
from typing import get_args, get_type_hints

import typer.main
from pydantic import BaseModel

import noisybench
from noisybench import contracts, kit, toolkit
from noisybench.cli.app import app
from noisybench.grid.settings import Settings
from noisybench.registry import catalogue

CATALOGUES = ("METHODS", "DATASETS", "FORMATS", "BACKBONES", "NOISE_MODELS", "METRICS")


def public_objects():
    """By the dotted name under which users import them."""
    found = {
        f"{package.__name__}.{name}": getattr(package, name)
        for package in (noisybench, contracts, kit)
        for name in package.__all__
    }
    for package in (contracts, toolkit):
        for listed in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            found |= {f"{listed.name}.{name}": value for name, value in _defined_in(import_module(listed.name))}
    for function in (noisybench.audit, noisybench.fit, noisybench.load_model):
        found[f"noisybench.{function.__name__}()"] = inspect.signature(function).return_annotation
    return found


def _defined_in(module):
    source = inspect.getsource(module)
    for name, value in vars(module).items():
        starts = (f"\ndef {name}(", f"\nclass {name}(", f"\nclass {name}:", f"\n{name} =", f"\n{name}:")
        if not name.startswith("_") and any(start in source for start in starts):
            yield name, value


def described(value):
    if inspect.isclass(value) and value.__module__.startswith("noisybench"):
        abstract = sorted(getattr(value, "__abstractmethods__", ()))
        return {"parameters": parameters(value), "abstract": abstract, "members": dict(_members(value))}
    return {"parameters": parameters(value)} if inspect.isfunction(value) else {}


def _members(kind):
    fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    yield from ((name, {}) for name in fields if not name.startswith("_"))
    for ancestor in kind.__mro__:
        if ancestor.__module__.startswith("noisybench"):
            for name in sorted({*vars(ancestor), *inspect.get_annotations(ancestor)}):
                if name == "__call__" or not name.startswith(("_", "model_", "set_fit_request", "set_score_request")):
                    member = getattr(kind, name, None)
                    yield (
                        name,
                        {"parameters": parameters(member)} if inspect.isroutine(member) and callable(member) else {},
                    )


def parameters(function):
    """Each as "name", "name=" if it is optional, and with "*" in front if it must be passed by name."""
    if inspect.isclass(function) and issubclass(function, BaseModel):
        return [f"*{name}{'=' * (not field.is_required())}" for name, field in function.model_fields.items()]
    try:
        listed = inspect.signature(function).parameters.values()
    except ValueError:  # an exception's class has none
        return []
    marks = {"KEYWORD_ONLY": "*{}", "VAR_POSITIONAL": "*args=", "VAR_KEYWORD": "**="}
    return [
        marks.get(each.kind.name, "{}").format(each.name) + "=" * (each.default is not each.empty) for each in listed
    ]


def commands(command=None, path="noisybench"):
    command = command or typer.main.get_command(app)
    options = [each for each in command.params if each.param_type_name == "option"]
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    yield (
        path,
        {
            "flags": {flag: _usage(command, each) for each in options for flag in each.opts},
            "arguments": [_usage(command, each) for each in arguments],
        },
    )
    for name, child in getattr(command, "commands", {}).items():
        yield from commands(child, f"{path} {name}")


def _usage(command, parameter):
    kind = get_type_hints(inspect.unwrap(command.callback)).get(parameter.name)
    return {
        "required": parameter.required,
        "switch": getattr(parameter, "is_flag", False),
        "repeats": parameter.multiple or parameter.nargs == -1,
        "choices": sorted(choice for each in (kind, *get_args(kind)) if isinstance(each, EnumType) for choice in each),
    }


def parts():
    """What grid files and model folders name: each part, with its options."""
    for known in (getattr(catalogue, name) for name in CATALOGUES):
        yield from ((f"{known.noun} {name}", {"parameters": parameters(known.load(name))}) for name in known.offers())
    yield "grid settings", {"parameters": parameters(Settings)}


def surface():
    names = {name: described(value) for name, value in public_objects().items()}
    return {"names": names | dict(parts()), "commands": dict(commands())}


if __name__ == "__main__":
    sections = (
        f'"{section}": {{\n' + ",\n".join(json.dumps({name: value})[1:-1] for name, value in found.items()) + "\n}"
        for section, found in surface().items()
    )
    print("{" + ",\n".join(sections) + "}")
