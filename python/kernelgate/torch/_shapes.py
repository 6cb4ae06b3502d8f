"""The outputs of each operator, for fake tensors, whose sizes may be symbolic."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from .._core import Operator

Arguments = Mapping[str, Any]
# Takes the main input and all the arguments.
Rule = Callable[[Tensor, Arguments], Tensor | None]


def compute_type(tensor: Tensor) -> torch.dtype:
    return torch.float64 if tensor.dtype == torch.float64 else torch.float32


def _in_compute(x: Tensor, shape: Sequence[int]) -> Tensor:
    return x.new_empty(shape, dtype=compute_type(x))


def _like(x: Tensor, _: Arguments) -> Tensor:
    return x.new_empty(x.shape)


def _per_row(x: Tensor, _: Arguments) -> Tensor:
    return _in_compute(x, x.shape[:-1])


def _statistic(x: Tensor, given: Arguments) -> Tensor:
    return _in_compute(x, [math.prod(x.shape[: given["begin_norm_axis"]])])


def _width(x: Tensor, given: Arguments) -> list[int]:
    return [math.prod(x.shape[given.get("begin_norm_axis", -1) :])]


def _weight_gradient(x: Tensor, given: Arguments) -> Tensor:
    weight = given.get("scale", given.get("weight"))
    return _in_compute(x, _width(x, given)) if weight is None else _like(weight, given)


def _mask(x: Tensor, given: Arguments) -> Tensor | None:
    return None if given["is_test"] else x.new_empty(x.shape, dtype=torch.uint8)


def _codes(x: Tensor, given: Arguments) -> Tensor:
    dtype = torch.float8_e4m3fn if given["format"] == "e4m3" else torch.float8_e5m2
    return x.new_empty(x.shape, dtype=dtype)


def _scales(x: Tensor, given: Arguments) -> Tensor:
    block = given["block"]
    return _in_compute(x, [*x.shape[:-1], (x.shape[-1] + block - 1) // block if block else 1])


def _master(_: Tensor, given: Arguments) -> Tensor | None:
    return _like(given["master_param"], given) if given["multi_precision"] else None


# By `operator.output`, or else by the output's name. Any other is like the input that it replaces.
_RULES: dict[str, Rule] = {
    "found_infinite": lambda x, _: x.new_empty([1], dtype=torch.bool),
    "norm": lambda x, _: _in_compute(x, [1]),
    "mask": _mask,
    "mean": _statistic,
    "variance": _statistic,
    "inverse_rms": _per_row,
    "loss": _per_row,
    "logsumexp": _per_row,
    "dscale": _weight_gradient,
    "dbias": _weight_gradient,
    "dweight": _weight_gradient,
    "dresidual": _like,
    "dx_bias": lambda x, given: x.new_empty(_width(x, given)),
    "master_param_out": _master,
    "column_sum.y": lambda x, _: x.new_empty(x.shape[1:]),
    "fused_dropout_add_layer_norm.sum": _like,
    "quantize_fp8.y": _codes,
    "quantize_fp8.scales": _scales,
}
_SCALARS = {"beta1_pow", "beta2_pow", "loss_scaling", "good_steps", "bad_steps"}


def fake_outputs(op: Operator, given: Arguments, main: Tensor) -> list[Any]:
    outputs: list[Any] = []
    for spec in op.outputs:
        rule = _RULES.get(f"{op.name}.{spec.name}", _RULES.get(spec.name))
        if rule is not None:
            outputs.append(rule(main, given))
            continue
        replaced = given[spec.replaces]
        if spec.is_list:
            outputs.append([_like(tensor, given) for tensor in replaced])
        elif spec.replaces in _SCALARS:
            outputs.append(replaced.new_empty([1]))
        else:
            outputs.append(None if replaced is None else _like(replaced, given))
    return outputs
