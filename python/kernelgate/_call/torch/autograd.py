from collections.abc import Mapping, Sequence
from typing import Any

import torch

from ..._core import Error


def gradients_of(
    returned: Mapping[str, Any],
    upstream: Mapping[str, Any],
    inputs: Mapping[str, Any],
    names: Sequence[str],
    is_last: bool = True,
) -> dict[str, Any]:
    """`upstream` has the gradient of some of the returned tensors, under their own names."""
    if detached := [name for name in upstream if not returned[name].requires_grad]:
        raise Error(f"autograd has no gradient for {detached[0]}; use a torch.autograd.Function")
    present = [name for name in names if name in inputs]
    if not upstream:
        return {f"d{name}": torch.zeros_like(inputs[name]) for name in present}
    gradients = torch.autograd.grad(
        [returned[name] for name in upstream],
        [inputs[name] for name in present],
        list(upstream.values()),
        retain_graph=not is_last,
        materialize_grads=True,
    )
    return {f"d{name}": gradient for name, gradient in zip(present, gradients, strict=True)}
