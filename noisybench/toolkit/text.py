"""Splitting text into words, in any script."""

import re
import unicodedata
from functools import cache

_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"
_LONGEST_WORD = 40


@cache
def _word_pattern() -> re.Pattern[str]:
    # \w leaves out combining marks, and would cut a Devanagari word at each vowel sign.
    marks = "".join(chr(code) for code in range(0x300, 0x2000) if unicodedata.category(chr(code))[0] == "M")
    emoji = r"\u2600-\u27bf\U0001f300-\U0001faff"
    letter = rf"[^\W{_UNSPACED}]"
    return re.compile(rf"{letter}+(?:[{marks}]+{letter}*)*|[{_UNSPACED}{emoji}]")


def words(text: str) -> list[str]:
    """Lower-case words of at most 40 characters. Each Chinese or Japanese character and emoji is one."""
    found = _word_pattern().findall(unicodedata.normalize("NFKC", text).lower())
    return [word[:_LONGEST_WORD] for word in found]
