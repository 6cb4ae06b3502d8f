"""PyTorch at its fastest on the timed cases, eager and compiled.

Where it can, a function writes to the buffer that it is given, in one pass. The rest are the
audit's.
"""

from typing import Any

import torch
from kernelgate._call.frameworks import named
from kernelgate._call.kernel import Kernel
from kernelgate.audit import _torch as audited
from kernelgate.audit._adapting import single_seed
from torch import Tensor

Tensors = tuple[Tensor | None, ...]


def scale(x: Tensor, y: Tensor, scale: float, bias: float) -> None:
    torch.add(bias, x, alpha=scale, out=y)


def update_loss_scaling(ys: list[Tensor], **_: Any) -> None:
    """The zeroing alone, which is nearly all of the work."""
    torch._foreach_zero_(ys)


def clip_by_norm(x: Tensor, y: Tensor, max_norm: float) -> None:
    torch.mul(x, min(max_norm / torch.linalg.vector_norm(x).item(), 1), out=y)


def _lamb_step(
    state: tuple[Tensor, ...], grad: Tensor, rate: Tensor, attributes: tuple[float, ...]
) -> None:
    param, weight, moment1, moment2, power1, power2 = state
    decay, beta1, beta2, epsilon = attributes
    grad = grad.to(weight.dtype)
    moment1.lerp_(grad, 1 - beta1)
    moment2.mul_(beta2).addcmul_(grad, grad, value=1 - beta2)
    correction = 1 - power1
    divisor = moment2.sqrt().mul_(correction / (1 - power2).sqrt()).add_(correction * epsilon)
    direction = torch.div(moment1, divisor).add_(weight, alpha=decay)
    ratio = torch.linalg.vector_norm(weight) / torch.linalg.vector_norm(direction)
    weight.addcmul_(direction, -rate * ratio)
    if param is not weight:
        param.copy_(weight)
    power1.mul_(beta1)
    power2.mul_(beta2)


def _lamb(step: Any) -> Any:
    def lamb(**given: Any) -> None:
        weight = "master_param" if given["multi_precision"] else "param"
        state = ("param", weight, "moment1", "moment2", "beta1_pow", "beta2_pow")
        attributes = ("weight_decay", "beta1", "beta2", "epsilon")
        step(
            tuple(given[name] for name in state),
            given["grad"],
            given["learning_rate"],
            tuple(given[name] for name in attributes),
        )

    return lamb


def _layer(
    x: Tensor, residual: Tensor, scale: Tensor, bias: Tensor, p: float, epsilon: float
) -> Tensors:
    dropped, mask = torch.native_dropout(x, p, True)
    total = dropped.add_(residual)
    return torch.native_layer_norm(total, scale.shape, scale, bias, epsilon)[0], total, mask


def _layer_grad(
    total: Tensor,
    mask: Tensor,
    scale: Tensor,
    mean: Tensor,
    variance: Tensor,
    dy: Tensor,
    p: float,
    epsilon: float,
) -> Tensors:
    statistics = (mean.view(-1, 1), variance.view(-1, 1))
    dresidual, dscale, dbias = audited.layer_norm_grad(total, scale, *statistics, dy, epsilon, -1)
    dx = torch.ops.aten.native_dropout_backward(dresidual, mask, 1 / (1 - p))
    return dresidual, dx, dx.sum(0), dscale, dbias


def _fused(layer: Any) -> Any:
    def forward(**given: Any) -> Any:
        torch.default_generator.manual_seed(single_seed(given["seed"], given["offset"]))
        return layer(*(given[name] for name in ("x", "residual", "scale", "bias", "p", "epsilon")))

    return forward


def _fused_grad(layer_grad: Any) -> Any:
    def backward(**given: Any) -> Any:
        rest = ("scale", "mean", "variance", "dy", "p", "epsilon")
        mask = given["mask"].view(torch.bool)
        return layer_grad(given["sum"], mask, *(given[name] for name in rest))

    return backward


def _composites(prepare: Any) -> list[Kernel]:
    """The operators that PyTorch has no single call for."""
    return [
        Kernel(_lamb(prepare(_lamb_step)), "lamb", _TORCH, in_place=True),
        Kernel(_fused(prepare(_layer)), "fused_dropout_add_layer_norm", _TORCH),
        Kernel(_fused_grad(prepare(_layer_grad)), "fused_dropout_add_layer_norm_grad", _TORCH),
    ]


_TORCH = named("torch")
_OWN = [
    Kernel(scale, "scale", _TORCH),
    Kernel(update_loss_scaling, "update_loss_scaling", _TORCH),
    Kernel(clip_by_norm, "clip_by_norm", _TORCH),
    *_composites(lambda function: function),
]
_REPLACED = {kernel.op.name for kernel in _OWN}
EAGER = _OWN + [kernel for kernel in audited.KERNELS if kernel.op.name not in _REPLACED]

# Past the limit, a new shape or type would quietly run eagerly.
torch.compiler.config.recompile_limit = 1000
COMPILED = _composites(lambda function: torch.compile(function, dynamic=False, fullgraph=True))
