"""Loss scaling, without which small gradients round to 0 in float16."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

_START, _STEPS_TO_DOUBLE = 2.0**16, 2000


class LossScale:
    """The rule of torch's GradScaler, which itself serves only the optimiser classes. It never waits for the device."""

    def __init__(self, device: torch.device) -> None:
        self.factor = torch.full((), _START, device=device)
        self.sound_steps = torch.zeros((), device=device)

    def unscale(self, gradients: Sequence[Tensor]) -> Tensor:
        """Divides in place, and adapts the factor. Returns 1.0 if they overflowed, and the step must be skipped."""
        for gradient in gradients:
            gradient.div_(self.factor)
        sound = nn.utils.get_total_norm(gradients).isfinite()
        self.sound_steps.add_(1).mul_(sound)
        grows = self.sound_steps == _STEPS_TO_DOUBLE
        self.sound_steps.mul_(~grows)
        self.factor.mul_(torch.where(sound, 1.0 + grows, 0.5))
        return (~sound).float()
