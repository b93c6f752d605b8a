"""Reads back the versioned JSON with which `export` and `submit` describe their folders."""

import json
from pathlib import Path
from typing import TypeVar

from noisybench.contracts import InputError
from noisybench.results.records import Frozen

F = TypeVar("F", bound=Frozen)


def read_written_by(command: str, model: type[F], path: Path) -> F:
    """The newest format that it reads is the default of the model's `format`."""
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] <= model.model_fields["format"].default:
            return model.model_validate(fields)
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. Give the whole folder that `noisybench {command}` wrote."
        ) from error
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path} is not as `noisybench {command}` wrote it. Restore it, or {command} again."
        ) from error
    raise InputError(f"{path} has format {fields['format']}, from a newer noisybench. Upgrade to read it.")
