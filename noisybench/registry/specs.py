"""The `name[key=value,key=a|b]` notation."""

import itertools
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from noisybench.contracts import InputError

MOST_CELLS = 100_000

# A quote opens only at the start of a value, so that an apostrophe in a name is just a letter.
_TOKEN = re.compile(r"""(?<=[=|])\s*(?:"[^"]*"|'[^']*')|.""", re.DOTALL)


@dataclass(frozen=True)
class Spec:
    name: str
    options: Mapping[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        """One spelling for equal specs, which `parse` reads back."""
        options = ",".join(f"{key}={_spell(value)}" for key, value in sorted(self.options.items()))
        return f"{self.name}[{options}]" if options else self.name


def split_outside_brackets(text: str, separator: str = ",") -> list[str]:
    parts, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token == "[") - (token == "]")
        if depth < 0:
            break
        if token == separator and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    if depth:
        raise InputError(f"The brackets in {text!r} do not match. Write name[key=value,key=value].")
    return [part.strip() for part in parts]


def expand(text: str) -> list[Spec]:
    """Every spec that `text` stands for: `a|b` sweeps an option."""
    name, choices = sweep(text)
    if (count := math.prod(map(len, choices.values()))) > MOST_CELLS:
        raise InputError(f"The sweep of {name} has {count:,} combinations; the limit is {MOST_CELLS:,} cells.")
    return [Spec(name, dict(zip(choices, row, strict=True))) for row in itertools.product(*choices.values())]


def sweep(text: str) -> tuple[str, dict[str, list[str]]]:
    """The name, and the values of each option."""
    name, body = _name_and_body(text.strip())
    choices: dict[str, list[str]] = {}
    for item in filter(None, split_outside_brackets(body)):
        key, equals, _ = item.partition("=")
        if not equals or not key.strip():
            raise InputError(f"{text}: {item!r} is not key=value. Put a value with a comma in quotes.")
        values = split_outside_brackets(item, "|")
        values[0] = values[0].partition("=")[2].strip()
        key = key.strip().replace("-", "_")
        if key in choices:
            raise InputError(f"{text}: {key} is given twice. To try several values, write {key}=a|b.")
        choices[key] = [_unquote(value) for value in values]
    return name, choices


def parse(text: str) -> Spec:
    specs = expand(text)
    if len(specs) > 1:
        raise InputError(f"{text}: a sweep (a|b) cannot be used here. Give one value.")
    return specs[0]


def _name_and_body(text: str) -> tuple[str, str]:
    """Options are the last bracket pair, so a path may hold brackets of its own."""
    split_outside_brackets(text, "")
    if not text.endswith("]"):
        return text, ""
    depth = start = 0
    for match in _TOKEN.finditer(text):
        if match[0] == "[" and depth == 0:
            start = match.start()
        depth += (match[0] == "[") - (match[0] == "]")
    return text[:start].strip(), text[start + 1 : -1]


def _unquote(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'" else value


def _spell(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    text = value.as_posix() if isinstance(value, Path) else str(value)
    if re.search(r"""[,|\[\]]|^[\s"']|\s$|^$""", text):
        return f"'{text}'" if '"' in text else f'"{text}"'
    return text
