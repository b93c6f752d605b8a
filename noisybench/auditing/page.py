"""The review page: one file that needs no network."""

import base64
import io
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from PIL import Image, ImageOps

from noisybench.auditing.findings import Findings, Issue
from noisybench.auditing.rows import Rows
from noisybench.auditing.sheets import cell, shortened
from noisybench.auditing.summary import headline, label_table, table_notes
from noisybench.contracts import InputError
from noisybench.reports.escaping import printable
from noisybench.toolkit.pictures import read_image

MOST_SHOWN, MOST_PICTURES = 2_000, 500
_MOST_LABELS, _MOST_LABELS_OF_A_ROW = 500, 20
_LONGEST_TEXT, _LONGEST_ID = 1_000, 100
_THUMBNAIL = 192


def write_page(path: Path, findings: Findings) -> None:
    rows = findings.rows
    most = MOST_PICTURES if rows.data.dataset.kind == "image" else MOST_SHOWN
    cards = [_card(rows, issue) for issue in findings.issues(most)]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["printable"] = printable
    page = environment.get_template("review.html").render(
        title=rows.data.label,
        headline=headline(findings),
        warnings=findings.other_warnings,
        table=label_table(findings.label_lines()[:_MOST_LABELS]),
        table_notes=table_notes(findings),
        label_count=len(rows.names),
        cards=cards,
        listed=len(findings.ranking.pairs),
        labels=sorted({(card["name"], card["label"]) for card in cards}),
        part_column=rows.part_column or "",
        version=rows.version,
    )
    path.write_text(page, encoding="utf-8", errors="replace")


def _card(rows: Rows, issue: Issue) -> dict[str, Any]:
    index, kind, ids = issue.merged, rows.data.dataset.kind, rows.split.ids
    present = [rows.names[label] for label in np.flatnonzero(rows.labels[index])]
    part = rows.parts[rows.part_of[index]] if rows.part_column else ""
    return issue._asdict() | {
        "name": rows.names[issue.label],
        "row": int(rows.positions[index]),
        "part": part,
        "id": "" if ids is None else shortened(str(ids[index]), _LONGEST_ID),
        "present": present[:_MOST_LABELS_OF_A_ROW] + ["…"] * (len(present) > _MOST_LABELS_OF_A_ROW),
        "text": "" if kind == "features" else shortened(rows.split.inputs[index], _LONGEST_TEXT),
        "picture": _thumbnail(rows.split.inputs[index]) if kind == "image" else "",
        "key": rows.key(index, issue.label),
        "label_cell": cell(rows.names[issue.label]),
        "part_cell": cell(part),
    }


def _thumbnail(path: str) -> str:
    """A JPEG in base 64, or nothing if the file has become unreadable."""
    try:
        square = read_image(path, _THUMBNAIL)
        with Image.open(path) as stored:
            stored.draft(None, (_THUMBNAIL, _THUMBNAIL))
            shape = ImageOps.exif_transpose(stored).size
    except (InputError, OSError):
        return ""
    width, height = (max(round(_THUMBNAIL * side / max(shape)), 1) for side in shape)
    square.resize((width, height)).save(content := io.BytesIO(), "JPEG", quality=75)
    return base64.b64encode(content.getvalue()).decode()
