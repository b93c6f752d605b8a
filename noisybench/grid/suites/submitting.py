"""Writes a submission from a results folder."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from noisybench.contracts import InputError
from noisybench.grid.suites.definitions import SUITES, Suite
from noisybench.grid.suites.standing import of_suite
from noisybench.grid.suites.submissions import (
    ABOUT_FILE,
    CODE_FOLDER,
    RESULTS_FILE,
    Submission,
    checksum,
    is_outdated,
    require_rankable,
)
from noisybench.registry.catalogue import METHODS, suggestion
from noisybench.registry.fingerprint import source_digest
from noisybench.registry.own_modules import OWN_MODULES
from noisybench.registry.plugin_files import load_files
from noisybench.registry.specs import parse
from noisybench.reports.boards import bare_name
from noisybench.reports.tables import as_csv, cell_rows
from noisybench.results.folder import ResultsFolder
from noisybench.results.records import OUTSIDE, Record
from noisybench.results.written import require_empty


def submit(results: ResultsFolder, method: str, out: Path, plugins: Sequence[str], source: str | None) -> None:
    """`plugins` are where the method's files are now, if not where they were when it ran."""
    require_empty(out, "a submission")
    suite, records = _method_on_suite(results, method)
    require_rankable(suite, records)
    if is_outdated(records):
        raise InputError(f"{method} was scored by an earlier noisybench. Run or import it again.")
    outside = OUTSIDE in records[0].marks
    code = {} if outside else _code(records[0], plugins or records[0].plugins)
    files = {RESULTS_FILE: as_csv(cell_rows(records)).encode(), **code}
    about = Submission(
        suite=suite.label,
        method=records[0].display_name,
        written_by=version("noisybench"),
        trained_outside=outside,
        plugin=None if outside or code else METHODS.offers()[bare_name(records[0])][0].plugin,
        source=source,
        environments=[*{str(record.provenance): record.provenance for record in records if record.provenance}.values()],
        files={name: checksum(content) for name, content in files.items()},
    )
    _write(out, files | {ABOUT_FILE: f"{about.model_dump_json(indent=1)}\n".encode()})


def _method_on_suite(results: ResultsFolder, method: str) -> tuple[Suite, list[Record]]:
    known = [record for record in results.records() if record.cell.protocol.suite in SUITES]
    if not known:
        raise InputError(f"{results.path} has no results on a suite of this version. Make them with --suite core.")
    own = [record for record in known if record.display_name in (method, str(parse(method)))]
    if not own:
        names = {record.display_name for record in known}
        raise InputError(f"{results.path} has no {method} on a suite. {suggestion(method, names)}")
    suite = SUITES[str(own[0].cell.protocol.suite)]
    return suite, of_suite(suite, own) or own


def _code(record: Record, plugins: Sequence[str]) -> dict[str, bytes]:
    """The plugin files and their helpers, once they are known to be the code that was trained."""
    load_files(plugins)
    if source_digest(METHODS.load(bare_name(record))) != record.sources["method"]:
        raise InputError(f"The code of {record.display_name} has changed since it ran. Run it again, or restore it.")
    return {
        f"{CODE_FOLDER}/{path.relative_to(place.parent).as_posix()}": content
        for place in OWN_MODULES.places.values()
        for path, content in OWN_MODULES.sources.items()
        if path.is_relative_to(place)
    }


def _write(out: Path, files: dict[str, bytes]) -> None:
    try:
        for name, content in files.items():
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            (out / name).write_bytes(content)
    except OSError as error:
        raise InputError(f"Cannot write to {out}: {error.strerror}. Choose another --out.") from error
