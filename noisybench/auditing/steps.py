"""The two things that `audit` does: find and write the issues, and apply decisions on them."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from noisybench.auditing import sheets, summary
from noisybench.auditing.copies import Copy, write_copy
from noisybench.auditing.decisions import read_decisions
from noisybench.auditing.findings import Findings, Options
from noisybench.auditing.folder import ISSUES, LABEL_SHARES, PAGE, RECORD, RULE, AuditFolder, Record
from noisybench.auditing.page import write_page
from noisybench.auditing.rows import input_paths, read_rows
from noisybench.contracts import DatasetSource, Format, InputError
from noisybench.datasets.finding import find_source
from noisybench.registry.catalogue import Named
from noisybench.registry.specs import Spec, parse

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Audit:
    """An audit's results. `print` gives what the command prints."""

    folder: Path
    missing: float | None
    """Of the labels that should be there, the estimated share that is absent. None if it cannot be estimated."""
    spurious: float | None
    """Of the labels that are there, the estimated share that should not be."""
    flagged: int
    corrected: Path
    dataset: str | None
    """The corrected copy with its options, as `fit` and `run` take it. None if it is only a table of labels."""
    text: str

    def __str__(self) -> str:
        return self.text

    @property
    def issues(self) -> "pd.DataFrame":
        return _frame(self.folder / ISSUES)

    @property
    def labels(self) -> "pd.DataFrame":
        return _frame(self.folder / LABEL_SHARES)


def find_issues(dataset: str, out: Path, options: Options) -> Audit:
    source, folder = find_source(dataset), AuditFolder(out)
    folder.require_room(input_paths(source))
    rows = read_rows(source)
    for note in rows.data.dataset.notes:
        logger.info("%s: %s", source.label, note)
    # First, so that a folder that cannot be written wastes no training. The copy is about as large as the input.
    with folder.draft(sum(file.stat().st_size for file in rows.files)) as draft:
        from noisybench.auditing.detecting import detect

        findings = detect(rows, options)
        with folder.writing():
            return write_audit(findings, options, folder, draft)


def write_audit(findings: Findings, options: Options, folder: AuditFolder, draft: Path) -> Audit:
    rows, total = findings.rows, findings.total
    for warning in findings.other_warnings:
        logger.warning("%s: %s", findings.method, warning)
    sheets.write_issues(draft / ISSUES, findings)
    sheets.write_label_shares(draft / LABEL_SHARES, findings)
    write_page(draft / PAGE, findings)
    copy = write_copy(rows, findings.ranking.flags, draft, folder.path)
    spec, reader = parse(rows.source.label), rows.source.component
    if isinstance(reader, Format):
        spec = replace(spec, name=_from(folder.path, reader.path))
    paths = {name: _from(folder.path, path) for name, path in _relative_paths(reader).items()}
    record = Record(
        dataset=str(Spec(spec.name, {**spec.options, **paths})),
        is_path=isinstance(reader, Format),
        path_options=list(paths),
        version=rows.version,
        settings=options.model_dump() | {"method": findings.method, "backbone": findings.backbone},
        flagged=findings.ranking.flagged,
        missing_share=None if np.isnan(total.missing_share) else float(total.missing_share),
        spurious_share=None if np.isnan(total.spurious_share) else float(total.spurious_share),
        warnings=list(findings.other_warnings),
        summary=summary.audit_lines(findings, folder.path),
    )
    rule = summary.copy_lines(copy, folder.path, record.flagged)
    return _published(folder, draft, record, copy, rule, [*record.summary, *rule])


def apply_decisions(dataset: str | None, out: Path, files: Sequence[Path]) -> Audit:
    """Without `dataset`, the one that was audited."""
    folder = AuditFolder(out)
    if (record := folder.record) is None:
        raise InputError(f"{folder.path} holds no audit: it has no {RECORD}. Name the audit's folder with --out.")
    source = find_source(dataset) if dataset else _recorded_source(folder.path, record)
    folder.require_room(input_paths(source))
    rows = read_rows(source)
    if rows.version != record.version:
        raise InputError(
            f"{source.label} is not as it was audited: its rows, its labels or its options have changed. Restore it, "
            "or audit it again; your decisions are kept, and still apply to each row that has its old place and input."
        )
    decisions = read_decisions(files, rows)
    with folder.draft() as draft, folder.writing():
        copy = write_copy(rows, decisions.changed, draft, folder.path)
        rule = summary.copy_lines(copy, folder.path, record.flagged, decisions, files)
        return _published(folder, draft, record.model_copy(update={"reviewed": True}), copy, rule, rule)


def _published(
    folder: AuditFolder, draft: Path, record: Record, copy: Copy, rule: Sequence[str], printed: Sequence[str]
) -> Audit:
    lines = [*record.summary, *rule, *(f"Warning: {warning}" for warning in record.warnings), ""]
    (draft / RULE).write_text("\n".join(lines), encoding="utf-8", errors="replace")
    folder.publish(draft, record)
    shares = (record.missing_share, record.spurious_share)
    return Audit(folder.path, *shares, record.flagged, folder.path / copy.name, copy.dataset, "\n".join(printed))


def _relative_paths(reader: DatasetSource) -> dict[str, Path]:
    """The options, such as `image_root` or a `label_map` file, that depend on the working folder."""
    others = set(reader.origins() or ()) - {getattr(reader, "path", None)}
    return {
        name: Path(value)
        for name, value in reader.model_dump(exclude_defaults=True, exclude={"path"}).items()
        if isinstance(value, Path) or (isinstance(value, str) and Path(value) in others)
        if not (Path(value).is_absolute() or str(value).startswith("~"))
    }


def _from(folder: Path, path: Path) -> str:
    """The path as seen from the folder. A slash after a closing bracket keeps it from being read as options."""
    path = path.absolute()
    try:
        text = Path(os.path.relpath(path, folder.resolve())).as_posix()
    except ValueError:  # on another drive
        text = path.as_posix()
    return f"{text}/" if text.endswith("]") else text


def _recorded_source(folder: Path, record: Record) -> Named[DatasetSource]:
    spec = parse(record.dataset)

    def located(path: str) -> str:
        return os.path.normpath(folder.resolve() / path)

    paths = {name: located(spec.options[name]) for name in record.path_options}
    try:
        return find_source(Spec(located(spec.name) if record.is_path else spec.name, {**spec.options, **paths}))
    except InputError as error:
        advice = "If the audited data has moved, name it: noisybench audit DATASET --decisions FILE."
        raise InputError(f"{error} {advice}") from None


def _frame(path: Path) -> "pd.DataFrame":
    import pandas as pd

    texts = ("label", "file", "split", "id", "text", "image", "decision", "key")
    return pd.read_csv(path, converters=dict.fromkeys(texts, str))
