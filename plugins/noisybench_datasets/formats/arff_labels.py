"""Which attributes of an ARFF file are labels: Mulan lists them in an XML file, and MEKA counts them in @relation."""

import re
from pathlib import Path
from xml.etree import ElementTree

from noisybench.contracts import InputError
from noisybench_datasets.formats.arff_syntax import ArffFile
from noisybench_datasets.formats.files import open_bytes, plain_name
from noisybench_datasets.formats.wording import counted, listed


def label_attributes(file: ArffFile, xml: Path | None, count: int | None) -> tuple[set[str], str]:
    """Their names, and a note that says how they were found.

    An XML file wins over `-C`, which Weka's filters leave in @relation after they have moved the labels.
    """
    names = [attribute.name for attribute in file.attributes]
    if xml and count is not None:
        raise InputError(f"{file.path}: give xml or label_count, not both.")
    if count is None and (xml := xml or xml_beside(file.path, set(names))):
        labels = _listed_labels(xml.expanduser())
        if not labels:
            raise InputError(f'{xml} lists no <label name="...">.')
        if absent := sorted(labels - set(names)):
            raise InputError(f"{xml} lists {listed(absent)}, but {file.path} has no such attribute.")
        return labels, f"The labels are the {counted(len(labels), 'attribute')} that {xml.name} lists."
    if count is None:
        if not (meka := re.search(r"(?<![\w-])-C\s*(-?[0-9]{1,30})", file.relation)):
            raise InputError(
                f"{file.path} does not say which attributes are labels. Put Mulan's XML file beside it, or pass "
                "[xml=FILE], [label_count=N] for the first N attributes, or [label_count=-N] for the last N."
            )
        count = int(meka[1])
    if not 0 < abs(count) < len(names):
        raise InputError(f"{file.path}: a label count of {count} does not fit its {counted(len(names), 'attribute')}.")
    chosen, side = (names[:count], "first") if count > 0 else (names[count:], "last")
    return set(chosen), f"The labels are the {side} {counted(len(chosen), 'attribute')}."


def xml_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.[xX][mM][lL]"))


def xml_beside(path: Path, attributes: set[str]) -> Path | None:
    """The one named after the file, as emotions.xml for emotions-train.arff; or else the only one that fits."""
    stem, beside = Path(plain_name(path)).stem.lower(), xml_files(path.parent)
    named = [xml for xml in beside if re.fullmatch(rf"{re.escape(xml.stem.lower())}([-_. ].*)?", stem)]
    if named:
        return max(named, key=lambda xml: len(xml.stem))
    fitting = {frozenset(labels): xml for xml in beside if (labels := _listed_labels(xml)) and labels <= attributes}
    if len(fitting) > 1:
        raise InputError(f"{path}: {listed([xml.name for xml in fitting.values()])} all fit. Choose with [xml=FILE].")
    return next(iter(fitting.values()), None)


def _listed_labels(path: Path) -> set[str]:
    """At any depth, since Mulan nests a hierarchy of labels."""
    with open_bytes(path) as file:
        try:
            elements = ElementTree.parse(file).iterfind(".//{*}label")
        except (ElementTree.ParseError, LookupError, ValueError) as error:
            raise InputError(f"{path} is not XML: {error}.") from None
        return {element.get("name", "") for element in elements}
