"""`--shard I/N`: one part of a grid, for any scheduler that can start N commands."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")


class Shard(NamedTuple):
    number: int
    total: int

    def of(self, items: Sequence[T], name: Callable[[T], str]) -> list[T]:
        """Dealt out in the order of their names, so that each shard gets its share of the slow methods."""
        mine = set(sorted(map(name, items))[self.number - 1 :: self.total])
        return [item for item in items if name(item) in mine]


def read_shard(value: Any) -> Shard:
    parts = re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", str(value))
    if not parts:
        raise ValueError(f"{value!r} is not I/N. For the second of four shards, write 2/4.")
    shard = Shard(int(parts[1]), int(parts[2]))
    if not 1 <= shard.number <= shard.total:
        raise ValueError(f"there is no shard {shard.number} of {shard.total}. Shards count from 1 to N.")
    return shard
