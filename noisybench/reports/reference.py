"""The methods' reference, from what their classes say about themselves."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from noisybench.reports.escaping import markdown

_NEEDS = {
    "trusted": "trusted rows",
    "checked": "their labels before the check",
    "regulators": "single-label regulators",
    "rates": "the true noise rates",
    "matrix": "the true corruption matrix",
}


def facts(about: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Titled lines about one part; only methods have all of them."""
    if about.get("error"):
        yield "Error", about["error"]
    if about.get("citation"):
        yield "Citation", about["citation"]
    if "faithfulness" in about:
        needs = [_NEEDS[need] for need in about["needs"]]
        if len(about["input_kinds"]) < 3:
            needs.append(f"{' or '.join(about['input_kinds'])} inputs")
        yield "Needs", ", ".join(needs) or "only noisy labels"
        yield "Faithfulness", about["faithfulness"]
        yield from (("Departure", departure) for departure in about["departures"])
    if about.get("groups"):
        yield "Groups", ", ".join(about["groups"])


def option_rows(about: Mapping[str, Any]) -> Iterator[tuple[str, str, str, str]]:
    """Name, default, tuning range and meaning."""
    for name, schema in about.get("options", {}).items():
        choices = [choice for variant in schema.get("anyOf", [schema]) for choice in variant.get("enum", [])]
        meaning = schema.get("description", "") + (f" ({', '.join(map(str, choices))})" if choices else "")
        yield name, _value(schema.get("default", "required")), _range(schema.get("search")), meaning


def as_markdown(listed: Sequence[Mapping[str, Any]]) -> str:
    return "\n".join(line for about in listed for line in _section(about))


def _section(about: Mapping[str, Any]) -> Iterator[str]:
    yield f"## {markdown(about['name'])}\n\n{markdown(about['summary'])}.\n"
    yield "".join(f"- **{title}:** {markdown(text)}\n" for title, text in facts(about))
    if rows := list(option_rows(about)):
        yield "| Option | Default | Tuned over | Meaning |\n| --- | --- | --- | --- |"
        yield "".join(f"| `{name}` | {' | '.join(map(markdown, rest))} |\n" for name, *rest in rows)


def _value(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return str(value).lower()
    return f"{value:g}" if isinstance(value, float) else str(value)


def _range(search: Mapping[str, Any] | None) -> str:
    if not search:
        return ""
    if "choices" in search:
        return ", ".join(map(_value, search["choices"]))
    return f"{_value(search['low'])} to {_value(search['high'])}{', log' * search['log']}"
