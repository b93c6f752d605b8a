"""Grid files as releases 0.1 and 0.2 wrote them."""

from collections.abc import Mapping
from typing import Any

_WARMUPS = {"balancemix": "5", "gce": "5", "hlc": "5", "mllsc": "5", "nem": "3"}
"""These were the defaults on every network."""


def former_options(method: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Those that its key under `[names]` had. A tuned grid spells all options out, but that key leaves out defaults."""
    return {name: value for name, value in options.items() if (name, str(value)) != ("warmup", _WARMUPS.get(method))}
