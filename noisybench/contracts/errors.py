"""The errors that the harness tells apart."""


class InputError(ValueError):
    """Bad options or data. The message names the cause and the fix; the command exits with 2."""


class UnsupportedError(Exception):
    """A method cannot run on this task. Its cell is recorded as skipped, with the message."""


class DivergedError(ArithmeticError):
    """Training gave a loss or a score that is not finite. Its cell is recorded as failed."""
