"""Finds labels that look like spellings of one name."""

import re
import unicodedata
from collections.abc import Iterator, Mapping

from noisybench.contracts import Dataset


def similar_labels(dataset: Dataset) -> list[list[str]]:
    """None in a published dataset, whose labels are what its makers meant."""
    return similar_spellings(dataset.positives) if dataset.user_file else []


def similar_spellings(counts: Mapping[str, int]) -> list[list[str]]:
    """Groups of labels, the commonest first in each.

    Labels match if they differ in case, accents, spacing or a plural s; or by one slip in a long
    word, where one label is at most half as common as the other.
    """
    groups: dict[str, list[str]] = {}
    by_key: dict[str, str] = {}
    by_slip: dict[str, str] = {}
    # On a tie, lower case comes first.
    for name in sorted(counts, key=lambda name: (-counts[name], name != name.lower(), name)):
        plain = _plain(name)
        key, slips = _key(plain), sorted({_key(slip) for slip in _slips(plain)})
        near = (by_slip[slip] for slip in [key, *slips] if slip in by_slip)
        leader = by_key.get(key, next((other for other in near if 2 * counts[name] <= counts[other]), name))
        groups.setdefault(leader, []).append(name)
        by_key.setdefault(key, leader)
        for slip in [key, *slips] if leader == name and slips else ():
            by_slip.setdefault(slip, name)
    return [group for group in groups.values() if len(group) > 1]


def _plain(name: str) -> str:
    """Without case, Latin accents and invisible characters."""
    return re.sub(r"[\u0300-\u036f\u00ad\u200b\u2060\ufeff]", "", unicodedata.normalize("NFKD", name).casefold())


def _key(plain: str) -> str:
    """Marks before a digit count: 1.2 is not 12."""
    joined = re.sub(r"[\s_.-]+(?![\d\s_.-])|(?<=[^\W\d])[\s_.-]+", "", re.sub(r"(?<=\d)\.0$", "", plain))
    return re.sub(r"(?<=[a-z]{2}[a-rt-z])s$", "", joined) or plain


def _slips(plain: str) -> Iterator[str]:
    """With a letter after the first left out of a long word; spellings one slip apart share such a form."""
    for word in re.finditer(r"[^\W\d_]{6,}", plain[:100]):
        yield from (plain[:index] + plain[index + 1 :] for index in range(word.start() + 1, word.end()))
