"""The suspects as tasks that Label Studio imports, with the labelling interface that shows them."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import quote
from xml.sax.saxutils import quoteattr

from noisybench.auditing.listing import Issue, Listing
from noisybench.reports.escaping import printable

_MOST_SUSPECTS = 2_000
_LOCAL_FILES = "/data/local-files/?d="
_CHOICES = "label"


def write_tasks(tasks: Path, interface: Path, listing: Listing) -> None:
    kind = "image" if listing.rows.data.dataset.kind == "image" else "text"
    found = [_task(listing, index, issues, kind) for index, issues in listing.by_row(_MOST_SUSPECTS).items()]
    tasks.write_text("[\n" + ",\n".join(map(json.dumps, found)) + "\n]\n")
    lines = [
        "<View>",
        f'  <{kind.capitalize()} name="{kind}" value="${kind}"/>',
        *['  <Text name="details" value="$details"/>'] * bool(listing.shown),
        '  <Header value="$suspects"/>',
        f'  <Choices name="{_CHOICES}" toName="{kind}" choice="multiple" showInline="true">',
        *(f"    <Choice value={quoteattr(printable(name))}/>" for name in listing.rows.names),
        "  </Choices>",
        "</View>\n",
    ]
    interface.write_text("\n".join(lines), encoding="utf-8", errors="replace")


def _task(listing: Listing, index: int, issues: list[Issue], kind: str) -> dict[str, Any]:
    """The row's labels go in as a prediction: an annotation would count as someone's finished work."""
    rows, content = listing.rows, listing.rows.described(index)
    suspects = (f"{'Spurious' if issue.given else 'Missing'}? {rows.names[issue.label]}" for issue in issues)
    data = {
        kind: _LOCAL_FILES + quote(Path(content).as_posix().lstrip("/")) if kind == "image" else content,
        "suspects": "; ".join(suspects),
        "row": int(rows.positions[index]),
        "row_id": rows.id(index),
        **({"row_part": rows.parts[rows.part_of[index]]} if rows.part_column else {}),
    }
    if listing.shown:
        data["details"] = "\n".join(f"{name}: {values[index]}" for name, values in listing.shown.items())
    choices = {"choices": [printable(name) for name in rows.label_names(index, listing.labels)]}
    result = {"from_name": _CHOICES, "to_name": kind, "type": "choices", "value": choices}
    prediction = {"model_version": "labels as they are", "score": float(issues[0].score), "result": [result]}
    return {"data": data, "predictions": [prediction]}
