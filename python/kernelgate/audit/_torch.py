"""PyTorch's operators, under the names and arguments of our contracts. It has no LAMB.

A case that PyTorch has no call for is declined. docs/findings.md explains each failure.
"""

import torch
from torch import Tensor

from .._call.frameworks import named
from .._call.kernel import Kernel
from ._adapting import single_seed


def scale(x: Tensor, scale: float, bias: float, bias_after_scale: bool) -> Tensor:
    return x.mul(scale).add_(bias) if bias_after_scale else x.add(bias).mul_(scale)


def check_finite_and_unscale(xs: list[Tensor], scale: Tensor) -> tuple[list[Tensor], Tensor]:
    """As GradScaler.unscale_ calls it."""
    if not xs:
        raise NotImplementedError("GradScaler makes no call for an empty list")
    inverse = scale.double().reciprocal().float()
    if scale.dtype == torch.float64 and inverse.double() != scale.reciprocal():
        raise NotImplementedError("the inverse of the scale is an f32, even for f64 gradients")
    found = torch.zeros(1)
    torch._amp_foreach_non_finite_check_and_unscale_(xs, found, inverse)
    return xs, found.bool()


def update_loss_scaling(
    xs: list[Tensor],
    found_infinite: Tensor,
    loss_scaling: Tensor,
    good_steps: Tensor,
    bad_steps: Tensor,
    incr_every_n_steps: int,
    decr_every_n_nan_or_inf: int,
    incr_ratio: float,
    decr_ratio: float,
) -> dict[str, Tensor]:
    """As GradScaler.update calls it. It skips the step, so it has no gradients to zero."""
    if found_infinite and bad_steps.item() + 1 < decr_every_n_nan_or_inf:
        raise NotImplementedError("GradScaler backs off at every overflow")
    if found_infinite and loss_scaling.item() * decr_ratio < 1:
        raise NotImplementedError("GradScaler's scale has no floor")
    new_scale, new_good = loss_scaling.clone(), good_steps.clone()
    torch._amp_update_scale_(
        new_scale, new_good, found_infinite.float(), incr_ratio, decr_ratio, incr_every_n_steps
    )
    return {"loss_scaling_out": new_scale, "good_steps_out": new_good}


def clip_by_norm(x: Tensor, max_norm: float) -> None:
    parameter = x.detach()
    parameter.grad = x
    torch.nn.utils.clip_grad_norm_(parameter, max_norm)


def dropout(x: Tensor, p: float, is_test: bool, seed: int, offset: int) -> tuple[Tensor, Tensor]:
    torch.default_generator.manual_seed(single_seed(seed, offset))
    y, mask = torch.native_dropout(x, p, not is_test)
    return y, mask


def dropout_grad(dy: Tensor, mask: Tensor, p: float) -> Tensor:
    """With the factor that autograd passes."""
    factor = 0.0 if p == 1 else 1 / (1 - p)
    return torch.ops.aten.native_dropout_backward(dy, mask.view(torch.bool), factor)


def layer_norm(
    x: Tensor, scale: Tensor | None, bias: Tensor | None, epsilon: float, begin_norm_axis: int
) -> tuple[Tensor, Tensor | None]:
    """It has no variance, only a reciprocal root. Beside 16-bit weights it has no f32 mean."""
    row = x.shape[begin_norm_axis:]
    weights = [None if vector is None else vector.view(row) for vector in (scale, bias)]
    y, mean, _ = torch.native_layer_norm(x, row, *weights, epsilon)
    return y, (mean if mean.element_size() > 2 else None)


def layer_norm_grad(
    x: Tensor,
    scale: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    dy: Tensor,
    epsilon: float,
    begin_norm_axis: int,
) -> tuple[Tensor, Tensor, Tensor]:
    """The statistics have the type of `scale`, as PyTorch's forward pass hands them on."""
    row = x.shape[begin_norm_axis:]
    weight = torch.ones(row, dtype=mean.dtype) if scale is None else scale.view(row)
    statistics = [tensor.to(weight.dtype) for tensor in (mean, torch.rsqrt(variance + epsilon))]
    # Of the bias, only the type and shape are read.
    dx, dscale, dbias = torch.ops.aten.native_layer_norm_backward(
        dy, x, row, *statistics, weight, weight, [True, True, True]
    )
    return dx, dscale, dbias


def column_sum(x: Tensor) -> Tensor:
    return x.sum(0)


_TORCH = named("torch")
KERNELS = [
    Kernel(scale, "scale", _TORCH),
    Kernel(check_finite_and_unscale, "check_finite_and_unscale", _TORCH, in_place=True),
    Kernel(update_loss_scaling, "update_loss_scaling", _TORCH, ["f32", "f16", "bf16"]),
    Kernel(clip_by_norm, "clip_by_norm", _TORCH, in_place=True),
    Kernel(dropout, "dropout", _TORCH),
    Kernel(dropout_grad, "dropout_grad", _TORCH),
    Kernel(layer_norm, "layer_norm", _TORCH),
    Kernel(layer_norm_grad, "layer_norm_grad", _TORCH),
    Kernel(column_sum, "column_sum", _TORCH),
]
