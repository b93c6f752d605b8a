"""Lays out `data describe` for a terminal."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from noisybench.datasets.describing import RARE_BELOW
from noisybench.reports.escaping import printable

_WIDTH = 80
_MOST_COUNTS = 60
_MOST_NAMES = 12


def description_lines(label: str, found: Mapping[str, Any], user_file: bool) -> Iterator[str]:
    yield from wrapped(label + (f" ({found['caption']})" if found["caption"] else ""), indent=2)
    counts, noise = found["labels"], found.get("noise")
    facts = {
        "Inputs": f"{found['features']:,} features" if found["features"] else found["kind"],
        "Rows": _by_split(found["rows"]),
        "Unlabelled": _by_split(found["unlabelled_rows"]) or "no rows",
        "Trusted": _by_split(found["trusted_rows"]),
        "Labels": f"{len(counts):,}, with {found['labels_per_row']:g} per row",
        **_noise_facts(noise, found["has_noisy_labels"]),
    }
    for name, fact in facts.items():
        yield from wrapped(f"{name:<14}{fact}", indent=14) if fact else ()
    yield ""
    yield from _counts(counts, noise["by_label"] if noise else {})
    for heading, names, advice in (
        (f"Rare labels, with under {RARE_BELOW} positives", found["rare_labels"], f"min_count={RARE_BELOW}"),
        ("Labels seen only in the test split", found["labels_only_in_test"], None),
        ("Labels with no test positive, left out of mAP and CF1", found["labels_not_in_test"], None),
    ):
        if names:
            yield ""
            yield f"{heading}: {len(names):,}"
            yield from wrapped(f"  {_names(names)}", indent=2)
            yield from [f"  To leave them out, pass {advice}"] if advice and user_file else []
    yield from _spellings(found)
    if user_file and any(found["unlabelled_rows"].values()):
        yield ""
        yield "An unlabelled row counts as a negative for every label."
        yield "  If such rows were never labelled, pass unlabelled=ignore"


def _noise_facts(noise: Mapping[str, Any] | None, in_training: bool) -> dict[str, str]:
    if noise is None:
        return {}
    use = "--noise-model real uses them" if in_training else "--noise-model real needs them for training rows"
    return {
        "Noisy labels": f"for {noise['rows']:,} rows; {use}",
        "Missing": f"{_percent(noise['missing'])} of the reference positives are not in the noisy labels",
        "Spurious": f"{_percent(noise['spurious'])} of the noisy positives are not in the reference",
    }


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _counts(counts: Mapping[str, int], shares: Mapping[str, Mapping[str, float | None]]) -> Iterator[str]:
    ranked = sorted(counts.items(), key=lambda item: -item[1])
    heading = "Positives   Missing  Spurious" if shares else "Positives"
    yield f"{heading}  Label"
    for name, count in ranked[:_MOST_COUNTS]:
        figures = "".join(f"{_percent(share):>10}" for share in shares.get(name, {}).values())
        yield from wrapped(f"{count:>9,}{figures}  {name}", indent=len(heading) + 2)
    if len(ranked) > _MOST_COUNTS:
        yield f"{'':>9}  and {len(ranked) - _MOST_COUNTS:,} more; --json lists them all"


def _spellings(found: Mapping[str, Any]) -> Iterator[str]:
    groups, option = found["similar_spellings"], found["merge_option"]
    if not groups:
        return
    yield ""
    yield f"Near-identical spellings: {len(groups):,}"
    for group in groups[:_MOST_NAMES]:
        yield from wrapped("  " + ", ".join(f"{name!r} ({found['labels'][name]:,})" for name in group), indent=4)
    if len(groups) > _MOST_NAMES:
        yield "  --json lists them all, with the label_map option that merges them."
    elif option:
        yield "  If they mean the same, merge them with"
        yield printable(f"  {option}")  # on one line, to be copied
    else:
        yield "  To merge them, pass label_map=FILE.csv, with a line old,new for each."


def _by_split(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)


def _names(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:_MOST_NAMES])) + (", ..." if len(names) > _MOST_NAMES else "")


def wrapped(text: str, indent: int) -> list[str]:
    return textwrap.wrap(printable(text), _WIDTH, subsequent_indent=" " * indent, break_on_hyphens=False)
