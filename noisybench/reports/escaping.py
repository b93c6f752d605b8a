"""Users' text stays text, wherever it is written."""

import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """For a terminal: control characters are spelled out. Pass the result to Rich as `Text`."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&#~$])", r"\\\1", " ".join(printable(text).split()))


def spreadsheet(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running the cell as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
