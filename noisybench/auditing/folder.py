"""An audit's folder. It knows which files are its own, and never overwrites an input or anyone's work."""

import itertools
import logging
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from noisybench.auditing.copies import PLAIN_TABLE, STEM
from noisybench.contracts import InputError
from noisybench.registry.fingerprint import digest, file_digest
from noisybench.toolkit.files import write_text

logger = logging.getLogger(__name__)

RECORD, ISSUES, LABEL_SHARES, PAGE, RULE = "audit.json", "issues.csv", "label-shares.csv", "review.html", "audit.txt"


class Record(BaseModel):
    """The content of audit.json."""

    format: Literal[1] = 1
    dataset: str
    """With its options. Relative paths start at the audit's folder, so that the two can move together."""
    is_path: bool
    path_options: list[str] = []
    version: str
    settings: dict[str, str | int | None]
    flagged: int
    missing_share: float | None
    spurious_share: float | None
    warnings: list[str]
    summary: list[str]
    reviewed: bool = False
    """Whether the corrected copy follows a reviewer's decisions."""
    files: dict[str, str] = {}
    """The digest of each file as it was written."""


class AuditFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser()
        self.record: Record | None = None
        try:
            self.record = Record.model_validate_json((self.path / RECORD).read_bytes())
        except FileNotFoundError:
            pass
        except OSError as error:
            raise InputError(f"{self.path} cannot hold an audit: {error.strerror}. Choose another --out.") from error
        except ValidationError:
            raise InputError(f"{self.path / RECORD} is not an audit's record. Choose another --out.") from None

    def require_room(self, inputs: Iterable[Path]) -> None:
        """Before any training: no name that the audit may write is that of an input, or of someone else's file."""
        inputs = [path for path in inputs if path.exists()]
        own = self.record.files if self.record else {}
        copies = [STEM + suffix for path in inputs for suffix in path.suffixes[-2:]]
        for name in (RECORD, ISSUES, LABEL_SHARES, PAGE, RULE, PLAIN_TABLE, STEM, *copies, *own):
            target = self.path / name
            if not target.exists():
                continue
            if any(target.samefile(path) or target.resolve() in path.resolve().parents for path in inputs):
                raise InputError(f"{target} is an input, and the audit would write over it. Choose another --out.")
            if self.record is None:
                raise InputError(f"{target} is not from an audit, and would be replaced. Choose another --out.")

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """A folder to write in, so that a failure leaves the last audit whole."""
        is_new = not self.path.exists()
        with self._named_faults():
            self.path.mkdir(parents=True, exist_ok=True)
            draft = Path(tempfile.mkdtemp(prefix=".draft-", dir=self.path))
        try:
            yield draft
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            if is_new and not any(self.path.iterdir()):
                self.path.rmdir()

    def publish(self, draft: Path, record: Record) -> None:
        """Moves the draft's files in. Any that was edited, and a reviewed copy under a new audit, is set aside."""
        new = {path.name: _digest(path) for path in sorted(draft.iterdir())}
        old = dict(self.record.files) if self.record else {}
        loses_review = bool(self.record and self.record.reviewed and not record.reviewed)
        with self._named_faults():
            for name in dict.fromkeys([*new, *(name for name in old if name.startswith(STEM))]):
                target, written = self.path / name, old.pop(name, None)
                if target.exists():
                    _clear(target, _digest(target) != written or (loses_review and name.startswith(STEM)))
                if name in new:
                    (draft / name).rename(target)
            self.record = record.model_copy(update={"files": old | new})
            write_text(self.path / RECORD, self.record.model_dump_json(indent=2))

    @contextmanager
    def _named_faults(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"Cannot write to {error.filename or self.path}: {error.strerror}. Close any of the audit's files "
                "that is open, or choose another --out."
            ) from error


def _clear(target: Path, is_work: bool) -> None:
    if is_work:
        numbered = (target.with_name(f"{target.stem}.{number}{target.suffix}") for number in itertools.count(1))
        kept = target.rename(next(path for path in numbered if not path.exists()))
        logger.warning("%s held your edits or decisions, and is kept as %s.", target, kept)
    elif target.is_dir():
        shutil.rmtree(target)
    else:
        target.unlink()


def _digest(path: Path) -> str:
    return digest({child.name: _digest(child) for child in path.iterdir()}) if path.is_dir() else file_digest(path)
