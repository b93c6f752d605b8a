"""Each paper's whole protocol, in the form of a grid file."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {}
