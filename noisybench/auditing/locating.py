"""How audit.json names its dataset, so that the two can move together."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from noisybench.auditing.folder import RECORD, AuditFolder, Record
from noisybench.auditing.rows import Rows, input_paths, read_rows
from noisybench.contracts import DatasetSource, Format, InputError
from noisybench.datasets.finding import find_source
from noisybench.registry.catalogue import Named
from noisybench.registry.specs import Spec, parse


def whereabouts(source: Named[DatasetSource], folder: Path) -> dict[str, Any]:
    """The record's fields for it."""
    spec, reader = parse(source.label), source.component
    if isinstance(reader, Format):
        spec = replace(spec, name=_from(folder, reader.path))
    paths = {name: _from(folder, path) for name, path in _relative_paths(reader).items()}
    dataset = str(Spec(spec.name, {**spec.options, **paths}))
    return {"dataset": dataset, "is_path": isinstance(reader, Format), "path_options": list(paths)}


def required_record(folder: AuditFolder) -> Record:
    if folder.record is None:
        raise InputError(f"{folder.path} holds no audit: it has no {RECORD}. Name the folder that `audit` wrote.")
    return folder.record


def audited_rows(folder: AuditFolder, dataset: str | None = None) -> Rows:
    """Just as they were audited, or an error. `dataset` says where they are now."""
    record = required_record(folder)
    source = find_source(dataset) if dataset else _recorded_source(folder.path, record)
    folder.require_room(input_paths(source))
    rows = read_rows(source)
    if rows.version != record.version:
        raise InputError(
            f"{source.label} is not as it was audited: its rows, its labels or its options have changed. Restore it, "
            f"or audit it again with --out {folder.path}; your decisions are kept."
        )
    return rows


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
        advice = "If the audited data has moved, audit it again into this folder, or name it before --decisions."
        raise InputError(f"{error} {advice}") from None
