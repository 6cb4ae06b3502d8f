"""Liger-Kernel's autograd functions, as the layers of `_layers`.

Some of them overwrite their inputs with gradients on purpose, and so get copies.
"""

from collections.abc import Callable
from typing import Any

from liger_kernel import ops

from ._layers import GROUPS

Tensor = Any


def _within_a_block(x: Tensor) -> Tensor:
    if x.shape[-1] > 2**16:
        raise NotImplementedError("Liger refuses rows of over 65,536")
    return x


def softmax(x: Tensor) -> Tensor:
    return ops.LigerSoftmaxFunction.apply(_within_a_block(x))


def cross_entropy(logits: Tensor, target: Tensor, label_smoothing: float) -> Tensor:
    return ops.LigerCrossEntropyFunction.apply(
        logits.clone(), target, None, -100, 0.0, label_smoothing
    )[0]


def rms_norm(x: Tensor, weight: Tensor, eps: float) -> Tensor:
    """Its "gemma" mode is the one that rounds once."""
    return ops.LigerRMSNormFunction.apply(_within_a_block(x), weight, eps, 0.0, "gemma", False)


def group_norm(x: Tensor, weight: Tensor, bias: Tensor, eps: float) -> Tensor:
    return ops.LigerGroupNormFunction.apply(x, weight, bias, x.shape[1], GROUPS, eps)


def geglu(gate: Tensor, up: Tensor) -> Tensor:
    return ops.LigerGELUMulFunction.apply(_within_a_block(gate).clone(), up.clone())


def swiglu(gate: Tensor, up: Tensor) -> Tensor:
    return ops.LigerSiLUMulFunction.apply(_within_a_block(gate).clone(), up.clone())


FUNCTIONS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (softmax, cross_entropy, rms_norm, group_norm, geglu, swiglu)
}
