"""Finds the columns of a model's training file in a new one."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from noisybench_datasets.formats.tables.cells import folded


def matched(wanted: Sequence[str], present: Iterable[str]) -> dict[str, str]:
    """Each wanted name that is present, with its spelling there: the same, or the only one like `Text` for `text`."""
    names, own = set(present), set(wanted)
    alike = defaultdict(list)
    for name in names - own:
        alike[folded(name)].append(name)
    found = {}
    for name in wanted:
        if name in names:
            found[name] = name
        elif len(alike[folded(name)]) == 1:
            found[name] = alike[folded(name)].pop()
    return found
