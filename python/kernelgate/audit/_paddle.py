"""PaddlePaddle's operators, whose names our contracts follow. docs/findings.md explains each
failure.
"""

from collections.abc import Callable
from typing import Any

import paddle
from paddle import Tensor, _C_ops

from .._call.frameworks import named
from .._call.kernel import Kernel
from ._adapting import single_seed


def _with_saved(operator: Callable[..., Tensor], x: Tensor, *rest: Any) -> list[Tensor]:
    """The result, then what the operator saves for its gradient. Python gets that no other way."""
    saved: list[Tensor] = []

    def keep(tensor: Tensor) -> Tensor:
        saved.append(tensor)
        return tensor

    x.stop_gradient = False
    with paddle.autograd.saved_tensors_hooks(keep, lambda tensor: tensor):
        result = operator(x, *rest)
    return [result, *saved]


def scale(x: Tensor, scale: float, bias: float, bias_after_scale: bool) -> Tensor:
    return _C_ops.scale(x, scale, bias, bias_after_scale)


def check_finite_and_unscale(xs: list[Tensor], scale: Tensor) -> tuple[list[Tensor], Tensor]:
    if not xs:
        raise NotImplementedError("Paddle refuses an empty list")
    ys, found_infinite = _C_ops.check_finite_and_unscale_(xs, scale)
    return ys, found_infinite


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
    stop_update: bool,
) -> tuple[list[Tensor], Tensor, Tensor, Tensor]:
    if not xs:
        raise NotImplementedError("Paddle refuses an empty list")
    state = (loss_scaling, good_steps, bad_steps)
    intervals = (incr_every_n_steps, decr_every_n_nan_or_inf)
    _C_ops.update_loss_scaling_(
        xs, found_infinite, *state, *intervals, incr_ratio, decr_ratio, stop_update
    )
    return xs, *state


def clip_by_norm(x: Tensor, max_norm: float) -> Tensor:
    return _C_ops.clip_by_norm(x, max_norm)


def lamb(**given: Any) -> tuple[Tensor, ...]:
    tensors = ["param", "grad", "learning_rate", "moment1", "moment2", "beta1_pow", "beta2_pow"]
    optional = ["master_param", "skip_update"]
    attributes = ["weight_decay", "beta1", "beta2", "epsilon", "always_adapt", "multi_precision"]
    _C_ops.lamb_(*(given[name] for name in tensors + optional + attributes))
    state = ["param", "moment1", "moment2", "beta1_pow", "beta2_pow", "master_param"]
    return tuple(given[name] for name in state)


def dropout(
    x: Tensor, p: float, mode: str, is_test: bool, seed: int, offset: int
) -> Tensor | list[Tensor]:
    arguments = (None, p, is_test, mode, single_seed(seed, offset), True)
    return _C_ops.dropout(x, *arguments) if is_test else _with_saved(_C_ops.dropout, x, *arguments)


def dropout_grad(dy: Tensor, mask: Tensor | None, p: float, mode: str, is_test: bool) -> Tensor:
    unread = paddle.ones(dy.shape, "uint8") if mask is None else mask
    return _C_ops.dropout_grad(unread, dy, p, is_test, mode)


def layer_norm(
    x: Tensor, scale: Tensor | None, bias: Tensor | None, epsilon: float, begin_norm_axis: int
) -> tuple[Tensor, Tensor, Tensor]:
    if epsilon > 0.001:
        raise NotImplementedError("Paddle refuses an epsilon over 0.001")
    axis = begin_norm_axis % x.ndim
    if axis == 0:
        raise NotImplementedError("Paddle refuses a begin_norm_axis of 0")
    y, *_, mean, variance = _with_saved(_C_ops.layer_norm, x, scale, bias, epsilon, axis)
    return y, mean, variance


def layer_norm_grad(
    x: Tensor,
    scale: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    dy: Tensor,
    epsilon: float,
    begin_norm_axis: int,
) -> tuple[Tensor, Tensor | None, Tensor | None]:
    """It has gradients only for the weights that it is given. The bias's values are not read."""
    axis = begin_norm_axis % x.ndim
    dx, dscale, dbias = _C_ops.layer_norm_grad(x, scale, scale, mean, variance, dy, epsilon, axis)
    return (dx, None, None) if scale is None else (dx, dscale, dbias)


def column_sum(x: Tensor) -> Tensor:
    return x.sum(0)


# The types are those that the CPU build registers.
_PADDLE = named("paddle")
_WIDE = ["f32", "f64"]
KERNELS = [
    Kernel(scale, "scale", _PADDLE),
    Kernel(check_finite_and_unscale, "check_finite_and_unscale", _PADDLE, _WIDE, in_place=True),
    Kernel(update_loss_scaling, "update_loss_scaling", _PADDLE, _WIDE, in_place=True),
    Kernel(clip_by_norm, "clip_by_norm", _PADDLE, ["f32"]),
    Kernel(lamb, "lamb", _PADDLE, _WIDE, in_place=True),
    Kernel(dropout, "dropout", _PADDLE),
    Kernel(dropout_grad, "dropout_grad", _PADDLE),
    Kernel(layer_norm, "layer_norm", _PADDLE, _WIDE),
    Kernel(layer_norm_grad, "layer_norm_grad", _PADDLE, _WIDE),
    Kernel(column_sum, "column_sum", _PADDLE),
]
