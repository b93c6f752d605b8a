"""What `--backbone auto` stands for."""

from noisybench.contracts import InputKind


def automatic_backbone(kind: InputKind, device: str) -> str:
    """A backbone whose cells finish in minutes on this device."""
    if kind != "image":
        return "mlp"
    # Frozen on a GPU too: fine-tuning passes every image through the network in each epoch of each cell.
    model = "resnet50.a1_in1k" if device.startswith("cuda") else "resnet18.a1_in1k"
    return f"timm[model={model},frozen=true]"
