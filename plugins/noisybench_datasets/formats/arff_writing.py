"""An ARFF file with some labels changed."""

from collections.abc import Mapping

from noisybench.contracts import Changes
from noisybench_datasets.formats.arff_syntax import ArffFile, split_cells, without_comment
from noisybench_datasets.formats.rewriting import with_changed_lines


def changed_arff(file: ArffFile, changes: Changes, truth: Mapping[str, float]) -> bytes:
    """`truth` gives the meaning of each value that a label may have."""
    index_of = {attribute.name: index for index, attribute in enumerate(file.attributes)}
    in_data = False

    def is_row(line: str) -> bool:
        nonlocal in_data
        content, after_header = without_comment(line).strip(), in_data
        in_data = in_data or content.lower() == "@data"
        return after_header and bool(content)

    def changed(line: str, change: Mapping[str, bool]) -> str:
        content = without_comment(line).rstrip()
        is_sparse = content.lstrip().startswith("{")
        if is_sparse:
            cells = {int(cell.split()[0]): cell for cell in split_cells(content.strip()[1:-1]) if cell}
        else:
            cells = dict(enumerate(split_cells(content)))
        for name, present in change.items():
            index = index_of[name]
            values = file.attributes[index].values or ("0", "1")
            value = next((value for value in values if truth[value.lower()] == present), str(int(present)))
            cells[index] = f"{index} {value}" if is_sparse else value
            if is_sparse and value == values[0]:  # which a sparse row leaves out
                del cells[index]
        row = ",".join(cells[index] for index in sorted(cells))
        return (f"{{{row}}}" if is_sparse else row) + line[len(content) :]

    return with_changed_lines(file.path, changes, is_row, changed)
