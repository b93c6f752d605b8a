"""Optional dependencies."""

from importlib.util import find_spec

from noisybench.contracts import InputError


def missing_extra(module: str, extra: str) -> str | None:
    """How to install `module`, if it is not there."""
    if find_spec(module):
        return None
    return f'{module} is not installed. In your clone of noisybench, run: pip install ".[{extra}]"'


def require_extra(module: str, extra: str) -> None:
    if advice := missing_extra(module, extra):
        raise InputError(advice)
