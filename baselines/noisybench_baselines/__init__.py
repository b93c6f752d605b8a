"""The published methods that the others are compared with, one file each."""

from noisybench.contracts import Entry, hookimpl

_ILACO, _TLCM = "ilaco-paper", "tlcm-paper"


def _entry(name: str, target: str, summary: str, *groups: str) -> Entry:
    return Entry(name, summary, f"{__name__}.{target}", groups)


@hookimpl
def noisybench_methods() -> list[Entry]:
    return [
        _entry("asl", "asl:Asl", "Asymmetric loss, which discounts easy negatives", _TLCM),
        _entry("bce", "bce:Bce", "Binary cross-entropy on the labels as they are; the reference"),
        _entry("gce", "gce:Gce", "Generalised cross-entropy, after a BCE warm-up", _ILACO),
        _entry("trusted-only", "trusted_only:TrustedOnly", "BCE on the trusted rows alone"),
    ]
