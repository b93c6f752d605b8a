"""Collects the entries that installed plugins offer."""

import inspect
import logging
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, NamedTuple

import pluggy

from noisybench.contracts import Component, Entry
from noisybench.contracts.hooks import PROJECT, Hooks

logger = logging.getLogger(__name__)

HOOKS = tuple(name for name in vars(Hooks) if name.startswith(f"{PROJECT}_"))


class Offer(NamedTuple):
    plugin: str
    entry: Entry


@cache
def installed_plugins() -> tuple[EntryPoint, ...]:
    return tuple(entry_points(group=PROJECT))


@cache
def offers() -> dict[str, dict[str, list[Offer]]]:
    """By hook, then by name. A name that several plugins claim keeps all its claims."""
    found: dict[str, dict[str, list[Offer]]] = {hook: defaultdict(list) for hook in HOOKS}
    for point in installed_plugins():
        plugin = f"{point.dist.name}:{point.name}" if point.dist else point.name
        try:
            offered = list(ask(point.load()))
        except (Exception, SystemExit) as error:
            logger.warning("Plugin %s is broken and was left out: %s: %s", plugin, type(error).__name__, error)
            continue
        for hook, entry in offered:
            found[hook][entry.name].append(Offer(plugin, entry))
    return {hook: dict(named) for hook, named in found.items()}


def ask(plugin: object) -> Iterator[tuple[str, Entry]]:
    # One manager for each plugin: in a shared one, a hook that raises would silence the others.
    manager = pluggy.PluginManager(PROJECT)
    manager.add_hookspecs(Hooks)
    manager.register(plugin)
    manager.check_pending()
    for hook in HOOKS:
        for offered in getattr(manager.hook, hook)():
            yield from ((hook, as_entry(item)) for item in offered)


def as_entry(item: Any) -> Entry:
    if isinstance(item, Entry):
        return item
    if not (isinstance(item, type) and issubclass(item, Component) and item.name):
        raise TypeError(f"a hook must return entries, or classes that have a name, but returned {item!r}")
    return Entry(item.name, inspect.cleandoc(item.__doc__ or "").partition("\n")[0], item)
