"""What `--backbone auto` stands for."""

from noisybench.contracts import InputKind


def automatic_backbone(kind: InputKind, device: str) -> str:
    """A backbone whose cells finish in minutes on this device."""
    return "mlp"
