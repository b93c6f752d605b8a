"""Which devices a run uses, and in which precision."""

import re
from collections.abc import Callable
from typing import Any

import torch

from noisybench.contracts import InputError


def resolve_devices(choice: str) -> list[str]:
    """`auto` and `cuda` stand for every visible GPU."""
    if choice == "cpu":
        return ["cpu"]
    if not re.fullmatch(r"auto|cuda(:\d+)?", choice):
        raise InputError(f"There is no device {choice!r}. Use auto, cpu, cuda or cuda:N.")
    visible = [f"cuda:{index}" for index in range(torch.cuda.device_count() * torch.cuda.is_available())]
    if choice == "auto":
        return visible or ["cpu"]
    chosen = visible if choice == "cuda" else [name for name in visible if name == choice]
    if not chosen:
        raise InputError(f"--device {choice} is not available: torch sees {len(visible)} GPUs. Use --device auto.")
    return chosen


class Precision:
    """bfloat16 on GPUs that have it, float16 with loss scaling on older ones, float32 on the CPU."""

    def __init__(self, device: torch.device) -> None:
        self.dtype: torch.dtype | None = None
        if device.type == "cuda":
            self.dtype = torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16

    def scaler(self) -> torch.GradScaler:
        return torch.GradScaler("cuda", enabled=self.dtype == torch.float16)

    def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        if self.dtype is None:
            return function(*arguments)
        with torch.autocast("cuda", self.dtype):
            return _as_float32(function(*arguments))


def _as_float32(output: Any) -> Any:
    if isinstance(output, tuple):
        parts = [_as_float32(part) for part in output]
        return output._make(parts) if hasattr(output, "_make") else tuple(parts)
    return output.float() if isinstance(output, torch.Tensor) and output.is_floating_point() else output
