"""Gives a problem's model and a solution the same weights, which all have an effect."""

from typing import Any

import torch

from .._call.torch.module_state import statistics_of

_SPREAD = 0.25


def vary(model: Any) -> None:
    """A kernel that ignores a norm's scale and bias is right while they are ones and zeros."""
    generator = torch.Generator().manual_seed(0)
    for weight in model.parameters():
        if weight.is_floating_point() and weight.numel() > 0 and weight.min() == weight.max():
            weight.add_(_SPREAD * torch.randn(weight.shape, generator=generator))
    # A variance must stay positive.
    for _, statistic in statistics_of(model).values():
        statistic.add_(4 * _SPREAD * torch.rand(statistic.shape, generator=generator))


def _pairs(reference: Any, solution: Any) -> dict[str, Any]:
    """The solution's tensor for each of the reference's: by name, or else by its first values."""
    ours, theirs = reference.state_dict(), solution.state_dict()
    pairs = {
        name: theirs.pop(name)
        for name in ours
        if name in theirs and theirs[name].shape == ours[name].shape
    }
    # A bias must go to a parameter sooner than to a running mean, which starts at zeros too.
    parameters = dict(solution.named_parameters())
    candidates = sorted(theirs, key=lambda name: name not in parameters)
    for name, weight in [*reference.named_parameters(), *statistics_of(reference).values()]:
        if name in pairs:
            continue
        alike = [
            other for other in candidates if theirs[other].to(weight).ravel().equal(weight.ravel())
        ]
        if alike:
            candidates.remove(alike[0])
            pairs[name] = theirs[alike[0]]
    return pairs


def share(reference: Any, solution: Any) -> None:
    """Takes both models as they were built, before the reference's weights are varied."""
    pairs = _pairs(reference, solution)
    vary(reference)
    weights = reference.state_dict()
    for name, theirs in pairs.items():
        theirs.copy_(weights[name].reshape(theirs.shape))
    if lacking := [name for name, _ in reference.named_parameters() if name not in pairs]:
        print(f"note: no weight of ModelNew has the name or the values of {', '.join(lacking)}")
