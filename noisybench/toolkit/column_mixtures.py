"""A two-component Gaussian mixture for each column of a matrix, all fitted at once on the matrix's device.

For methods that fit one per label in every epoch, where separate fits would cost more than the training.
"""

import torch
from torch import Tensor

_ADDED_VARIANCE = 5e-4
_ITERATIONS = 10
_FEWEST_MEMBERS = 10


def low_component_posterior(values: Tensor, members: Tensor) -> Tensor:
    """Each value's posterior for the Gaussian with the smaller mean; all tensors are [rows, columns].

    A column's mixture is fitted to its `members`, starting from a split at their mean. A column with
    under 10 members, or only equal ones, gets ones.
    """
    weights = members.to(values.dtype)
    _, mean, _ = _gaussian(values, weights)
    posterior = (values <= mean).to(values.dtype)
    for _ in range(_ITERATIONS):
        shares = weights * posterior
        first, second = _gaussian(values, shares), _gaussian(values, weights - shares)
        posterior = (_log_density(values, *first) - _log_density(values, *second)).sigmoid()
    varied = values.masked_fill(~members, torch.inf).amin(dim=0) < values.masked_fill(~members, -torch.inf).amax(dim=0)
    low = torch.where(first[1] <= second[1], posterior, 1 - posterior)
    return torch.where(varied & (weights.sum(dim=0) >= _FEWEST_MEMBERS), low, 1)


def _gaussian(values: Tensor, weights: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each column's total weight, mean and variance."""
    mass = weights.sum(dim=0).clamp(min=1e-12)
    mean = (weights * values).sum(dim=0) / mass
    return mass, mean, (weights * (values - mean).square()).sum(dim=0) / mass + _ADDED_VARIANCE


def _log_density(values: Tensor, mass: Tensor, mean: Tensor, variance: Tensor) -> Tensor:
    """Times the component's weight, and up to a constant that both components share."""
    return torch.addcdiv(mass.log() - variance.log() / 2, (values - mean).square(), -2 * variance)
