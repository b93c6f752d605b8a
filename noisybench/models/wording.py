"""How audits, models and predictions spell counts and ids."""

import re

from noisybench.reports.escaping import spreadsheet

_NUMBER = re.compile(r"[+-][0-9]+(\.[0-9]+)?")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def id_cell(text: str) -> str:
    """A signed number is no formula, and must stay as it is to be joined with the user's table."""
    return text if _NUMBER.fullmatch(text) else spreadsheet(text)
