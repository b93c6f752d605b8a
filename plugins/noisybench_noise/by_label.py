"""Independent flips, at rates that a file gives for each label."""

import numpy as np

from noisybench.contracts import InputError, Labels, NoiseContext, NoiseModel, Rates
from noisybench_noise.flips import IndependentFlips
from noisybench_noise.sheets import NoiseFromSheet, Sheet, places, require_body, require_distinct, require_labels, share

_SIDES = ("missing", "spurious")


class ByLabel(NoiseFromSheet):
    """The file has a row for each label, with the columns `label` and `missing`, `spurious` or both."""

    def read(self, sheet: Sheet, context: NoiseContext) -> NoiseModel:
        require_body(sheet)
        header = [name.lower() for name in sheet[0]]
        require_distinct(header, "column")
        columns = dict(zip(header, zip(*sheet[1:], strict=True), strict=True))
        if "label" not in columns or not columns.keys() & _SIDES:
            raise InputError(f"it needs the columns label, missing and spurious, and has {', '.join(sheet[0])}.")
        if (other := columns.keys() - {"", "label", *_SIDES}) and not columns.keys() >= {*_SIDES}:
            raise InputError(f"its column {min(other)!r} is neither missing nor spurious. Rename or remove it.")
        names = columns["label"]
        rows = places(names, context.label_names or names, "row")
        missing, spurious = (
            tuple(share(columns[side][row], f"{side} of {names[row]!r}") if side in columns else 0 for row in rows)
            for side in _SIDES
        )
        return _Flips(missing=missing, spurious=spurious)


class _Flips(IndependentFlips):
    missing: tuple[float, ...]
    spurious: tuple[float, ...]

    def rates(self, labels: Labels, rate: float) -> Rates:
        require_labels(len(self.missing), labels)
        return Rates(np.array(self.missing), np.array(self.spurious))
