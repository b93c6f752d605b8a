"""The columns that an option names: `title+body`, `cat..dog`, `label_*`."""

import re
from collections.abc import Sequence

from noisybench.contracts import InputError
from noisybench_datasets.formats.tables.cells import as_name, folded
from noisybench_datasets.formats.tables.table import Table
from noisybench_datasets.formats.wording import listed, quoted


def selected(table: Table, option: str, value: str) -> list[str]:
    names = list(table.columns)
    if whole := _named(names, value) or _range(names, value):
        return whole
    chosen: list[str] = []
    for part in re.split(r"[+,]", value):
        found = _named(names, part) or _range(names, part) or _pattern(names, part)
        if not found:
            raise column_fault(
                table, f"{option}={value} names no column{'' if part == value else f': {quoted(part)}'}."
            )
        chosen += found
    return list(dict.fromkeys(chosen))


def column_fault(table: Table, cause: str) -> InputError:
    return InputError(
        f"{table.path}: {cause}\nIts columns are {listed(list(table.columns), 40)}. {table.advice}".strip()
    )


def _named(names: Sequence[str], part: str) -> list[str]:
    if as_name(part) in names:
        return [as_name(part)]
    alike = [name for name in names if folded(name) == folded(part)]
    return alike if len(alike) == 1 else []


def _range(names: Sequence[str], part: str) -> list[str]:
    ends = [names.index(name) for end in part.split("..") for name in _named(names, end)]
    return list(names[min(ends) : max(ends) + 1]) if len(ends) == 2 == part.count("..") + 1 else []


def _pattern(names: Sequence[str], part: str) -> list[str]:
    start, star, end = folded(part).partition("*")
    return [name for name in names if star and folded(name).startswith(start) and folded(name).endswith(end)]
