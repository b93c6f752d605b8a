"""What can go along the x axis, and where a record lies on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from noisybench.registry.specs import Spec, parse
from noisybench.results.records import Record

PARTS = ("method", "backbone", "noise_model")

Value = float | str
"""A number, or an option's other value as it is typed."""

_parsed = cache(parse)


@dataclass(frozen=True)
class Axis:
    name: str
    part: str | None = None
    """Whose option it is; None for the noise rate and the trusted share."""

    @property
    def full_name(self) -> str:
        return f"{self.part}.{self.name}" if self.part else self.name

    @property
    def title(self) -> str:
        if self.part is None:
            return "noise rate" if self.name == "noise" else "trusted share"
        return self.name if self.part == "method" else f"{self.name} of the {self.part.replace('_', ' ')}"

    def value(self, record: Record) -> Value | None:
        """None if the record's part has no such option."""
        if self.part is None:
            return record.noise if self.name == "noise" else record.cell.trusted
        options = record.parameters.get(self.part, {})
        return _value(options[self.name]) if self.name in options else None

    def rest(self, record: Record, part: str) -> str:
        """The part's label, without this option."""
        label: str = getattr(record.cell, part)
        if part != self.part:
            return label
        spec = _parsed(label)
        return str(Spec(spec.name, {name: value for name, value in spec.options.items() if name != self.name}))


NOISE, TRUSTED = Axis("noise"), Axis("trusted")


def candidates(records: Sequence[Record]) -> Iterator[Axis]:
    """An option can only have been swept if some label spells it out."""
    yield from (NOISE, TRUSTED)
    for part in PARTS:
        labels = {getattr(record.cell, part) for record in records}
        yield from (Axis(name, part) for name in sorted({name for label in labels for name in _parsed(label).options}))


def in_order(values: set[Value]) -> list[Value]:
    return sorted(values, key=lambda value: (isinstance(value, str), value))


def _value(value: Any) -> Value:
    if value is None or isinstance(value, bool):
        return str(value).lower()
    return value if isinstance(value, int | float) else str(value)
