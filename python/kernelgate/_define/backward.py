"""The backward pass of a built-in operator, as autograd takes it.

A built-in gradient operator is handed the statistics or the mask of a forward pass. An autograd
function has saved its own, so its two passes are judged together, under a derived limit.
"""

import functools
import itertools
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch.nn import functional

from .._call.bound_call import results_by_name
from .._call.kernel import Kernel
from .._call.torch.autograd import gradients_of
from .._call.verdicts import ResultError
from .._core import Error
from .definition import Definition, define
from .inputs import Input

Tensor = Any


def _wide(x: Tensor) -> Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32))


def scale_backward(x: Tensor, scale: float, bias: float, bias_after_scale: bool) -> Tensor:
    return {"y": x * scale + bias if bias_after_scale else (x + bias) * scale}


def clip_by_norm_backward(x: Tensor, max_norm: float) -> Tensor:
    wide = _wide(x)
    return {"y": (wide * (max_norm / wide.norm().clamp(min=max_norm))).to(x.dtype)}


def column_sum_backward(x: Tensor) -> Tensor:
    return {"y": x.sum(0)}


def layer_norm_backward(x: Tensor, scale: Tensor, bias: Tensor, epsilon: float) -> Tensor:
    wide = _wide(x)
    centred = wide - wide.mean(-1, keepdim=True)
    y = (centred * torch.rsqrt(centred.square().mean(-1, keepdim=True) + epsilon)).to(x.dtype)
    y = y if scale is None else y * scale
    return {"y": y if bias is None else y + bias}


def rms_norm_backward(x: Tensor, weight: Tensor, epsilon: float, weight_offset: float) -> Tensor:
    wide = _wide(x)
    y = (wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + epsilon)).to(x.dtype)
    return {"y": y if weight is None else y * (weight + weight_offset)}


def softmax_backward(x: Tensor, log: bool) -> Tensor:
    return {"y": x.log_softmax(-1) if log else x.softmax(-1)}


def cross_entropy_backward(
    logits: Tensor, labels: Tensor, ignore_index: int, label_smoothing: float
) -> Tensor:
    options = {"ignore_index": ignore_index, "label_smoothing": label_smoothing}
    return {"loss": functional.cross_entropy(_wide(logits), labels, reduction="none", **options)}


def gelu_backward(x: Tensor, approximate: str) -> Tensor:
    return {"y": functional.gelu(x, approximate=approximate)}


def swiglu_backward(gate: Tensor, up: Tensor) -> Tensor:
    return {"y": functional.silu(gate) * up}


_OPTIONAL_ROW = Input("N", optional=True)
_FORMULAS: dict[str, tuple[Callable[..., object], list[Any], dict[str, object]]] = {
    "scale": (
        scale_backward,
        ["M N"],
        {"scale": [1.7, -0.3], "bias": [0.4, 0.0], "bias_after_scale": [True, False]},
    ),
    "clip_by_norm": (clip_by_norm_backward, ["M N"], {"max_norm": [1.0, 1e3]}),
    "column_sum": (column_sum_backward, ["M N"], {}),
    "layer_norm": (
        layer_norm_backward,
        ["M N", _OPTIONAL_ROW, _OPTIONAL_ROW],
        {"epsilon": [1e-5, 0.5]},
    ),
    "rms_norm": (
        rms_norm_backward,
        ["M N", _OPTIONAL_ROW],
        {"epsilon": [1e-6, 0.5], "weight_offset": [0.0, 1.0]},
    ),
    "softmax": (softmax_backward, ["M N"], {"log": [False, True]}),
    "cross_entropy": (
        cross_entropy_backward,
        ["M N", Input("M", dtype="i64", range=(0, "N"), also=[-100])],
        {"ignore_index": [-100], "label_smoothing": [0.0, 0.125]},
    ),
    "gelu": (gelu_backward, ["M N"], {"approximate": ["none", "tanh"]}),
    "swiglu": (swiglu_backward, ["M N", "M N"], {}),
}
# Its Jacobian is the forward pass itself, with a mask that only the kernel knows.
_SELF_ADJOINT = "dropout"


def is_self_adjoint(op: str) -> bool:
    if op != _SELF_ADJOINT and op not in _FORMULAS:
        known = ", ".join(sorted([*_FORMULAS, _SELF_ADJOINT]))
        raise Error(f"backward is for {known} and defined operators, and not for {op}")
    return op == _SELF_ADJOINT


@functools.cache
def definition_of(op: str) -> Definition:
    formula, inputs, attributes = _FORMULAS[op]
    return define(formula, inputs=inputs, attributes=attributes, backward=True)


def _by_name(kernel: Kernel, returned: object) -> dict[str, Any]:
    results = dict(results_by_name(kernel.op, returned))
    if results.get(kernel.op.outputs[0].name) is None:
        raise ResultError(f"backward needs the function to return {kernel.op.outputs[0].name}")
    return results


def called_as_defined(kernel: Kernel) -> Callable[..., object]:
    """The function of a built-in operator, called as that of `definition_of` is."""
    op = kernel.op
    main = op.outputs[0].name

    def function(*tensors: Tensor, **attributes: object) -> Mapping[str, Tensor]:
        inputs = dict(itertools.zip_longest((spec.name for spec in op.inputs), tensors))
        if op.axis_attribute:
            attributes[op.axis_attribute] = -1
        return {main: _by_name(kernel, kernel.call(inputs, attributes))[main]}

    return function


def adjoint_of(kernel: Kernel) -> Callable[..., object]:
    """A function that sends its input back through autograd, in place of forwards."""
    x, y = kernel.op.inputs[0].name, kernel.op.outputs[0].name

    def function(**arguments: Any) -> Mapping[str, Tensor]:
        upstream = arguments.pop(x)
        inputs = {x: torch.ones_like(upstream, requires_grad=True)}
        with torch.enable_grad():
            results = _by_name(kernel, kernel.call(inputs, arguments))
        return results | {y: gradients_of(results, {y: upstream}, inputs, [x])[f"d{x}"]}

    return function
