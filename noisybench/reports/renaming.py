"""Other display names for methods, for one look at their results."""

import re
from collections.abc import Iterable, Mapping, Sequence

from noisybench.contracts import InputError
from noisybench.registry.catalogue import suggestion
from noisybench.registry.specs import parse
from noisybench.reports.boards import method_names
from noisybench.reports.selection import TUNED
from noisybench.results.records import Record

_SPEC = r"[^=\[,]+(?:\[.*?\])?"
_RENAMING = re.compile(rf"({_SPEC})\s*=(.*?)(?:,(?={_SPEC}\s*=)|$)", re.DOTALL)


def new_names(texts: Iterable[str]) -> dict[str, str]:
    """From lists of `SPEC=NAME`. A name may hold commas and brackets."""
    names = {}
    for text in texts:
        rest = text
        while rest:
            found = _RENAMING.match(rest)
            if not found or not found[2].strip():
                raise InputError(f"--rename {text}: write SPEC=NAME, as in 'ilaco[rank=false]=iLaCo without ranks'.")
            names[found[1].strip()], rest = found[2].strip(), rest[found.end() :]
    return names


def renamed(records: Sequence[Record], names: Mapping[str, str]) -> list[Record]:
    """A bare name covers a method with any options only if no record has exactly that name."""
    known = sorted({name for record in records for name in method_names(record)}) if names else []
    spelled = {spec if spec in known else str(parse(spec)): name for spec, name in names.items()}
    if absent := set(spelled).difference(known):
        raise InputError(f"--rename {min(absent)}: the results have no such method. {suggestion(min(absent), known)}")
    exact = {name for record in records for name in (record.cell.method, record.display_name)}

    def rename(record: Record) -> Record:
        method, shown, bare = method_names(record)
        if shown != method and shown in spelled:
            return record.model_copy(update={"display_name": spelled[shown]})
        tuned = shown.endswith(TUNED)
        name = spelled.get(method) or (spelled.get(bare) if tuned or bare not in exact else None)
        return record.model_copy(update={"display_name": name + TUNED * tuned}) if name else record

    return list(map(rename, records))
