"""The `correct` column of sample.csv: all of a row's right labels, as a reviewer types them."""

import difflib
import json
import re
from collections.abc import Sequence

from noisybench.auditing.decisions import LineError, PairFinder
from noisybench.auditing.rows import Rows

_SEPARATORS = re.compile(r"[|,;\n]")


def right_labels(typed: str, index: int, rows: Rows, finder: PairFinder) -> set[int]:
    given = {rows.column_of[name] for name in rows.label_names(index)}
    word = typed.casefold()
    if word in ("same", "none"):
        if alike := finder.labels_spelled(typed):
            name = rows.names[min(alike)]
            plain = "[]" if word == "none" else json.dumps(rows.label_names(index), ensure_ascii=False)
            raise LineError(f'{typed!r} is also a label. Write ["{name}"] for the label, or else {plain}.')
        return given if word == "same" else set()
    if (listed := _json_list(typed)) is not None and typed not in rows.column_of:
        # No spreadsheet alters a list, so its names stand for just what they spell.
        return {rows.column_of[name] if name in rows.column_of else _label(name, rows, finder) for name in listed}
    return {_label(name, rows, finder) for name in _names(typed, finder)}


def _json_list(typed: str) -> list[str] | None:
    try:
        listed = json.loads(typed)
    except ValueError:
        return None
    return [str(name) for name in listed] if isinstance(listed, list) else None


def _names(typed: str, finder: PairFinder) -> Sequence[str]:
    if finder.labels_spelled(typed):
        return [typed]
    if names := [name.strip() for name in _SEPARATORS.split(typed.removeprefix("'")) if name.strip()]:
        return names
    raise LineError(f"{typed!r} names no label. Write same, none, or the right labels.")


def _label(typed: str, rows: Rows, finder: PairFinder) -> int:
    if len(spelled := finder.labels_spelled(typed)) == 1:
        return min(spelled)
    if spelled:
        names = " or ".join(repr(rows.names[label]) for label in sorted(spelled))
        raise LineError(
            f'the label {typed!r} could be {names}. Write a JSON list, as in ["{rows.names[min(spelled)]}"].'
        )
    if "\ufffd" in typed:
        raise LineError(f"the label {typed!r} has lost a letter. Save the file as CSV UTF-8, or as .xlsx.")
    close = difflib.get_close_matches(typed, rows.names, n=1)
    advice = f"Did you mean {close[0]!r}?" if close else "Write same, none, or the right labels with | between them."
    raise LineError(f"there is no label {typed!r}. {advice}")
