"""Stand-ins for the functions of torch.nn.functional, with the same parameters."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ._autocast import autocast_input
from ._cross_entropy import checked_labels
from ._library import ops
from ._shapes import compute_type


def _require_row_shape(
    input: Tensor, normalized_shape: Sequence[int], *weights: Tensor | None
) -> None:
    row = tuple(normalized_shape)
    if not row or tuple(input.shape[-len(row) :]) != row:
        raise ValueError(f"an input of shape {tuple(input.shape)} does not end in {row}")
    for weight in weights:
        if weight is not None and tuple(weight.shape) != row:
            raise ValueError(f"a weight of shape {tuple(weight.shape)} is not of shape {row}")


def _per_column(input: Tensor, *weights: Tensor | None) -> list[Tensor | None]:
    """Flat, and all in one of the two types that the kernels take."""
    alike = all(weight is None or weight.dtype == input.dtype for weight in weights)
    dtype = input.dtype if alike else compute_type(input)
    return [None if weight is None else weight.flatten().to(dtype) for weight in weights]


def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    _require_row_shape(input, normalized_shape, weight, bias)
    input = autocast_input("layer_norm", input)
    affine = _per_column(input, weight, bias)
    return ops.layer_norm(input, *affine, epsilon=eps, begin_norm_axis=-len(normalized_shape))[0]


def rms_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    eps: float | None = None,
) -> Tensor:
    _require_row_shape(input, normalized_shape, weight)
    input = autocast_input("rms_norm", input)
    eps = torch.finfo(compute_type(input)).eps if eps is None else eps
    rows = input.flatten(-len(normalized_shape))
    return ops.rms_norm(rows, *_per_column(input, weight), epsilon=eps)[0].view(input.shape)


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Its masks follow from PyTorch's generator on the CPU, but are not PyTorch's own."""
    if not 0 <= p <= 1:
        raise ValueError(f"p must be in [0, 1], and is {p}")
    if not training or p == 0:
        return input
    dropped = ops.dropout(input, torch.randint(2**62, (2,), device="cpu"), p=p)[0]
    return input.copy_(dropped) if inplace else dropped


def _softmax(input: Tensor, dim: int, dtype: torch.dtype | None, log: bool) -> Tensor:
    namesake = "log_softmax" if log else "softmax"
    input = autocast_input(namesake, input) if dtype is None else input.to(dtype)
    return ops.softmax(input.transpose(dim, -1), log=log).transpose(dim, -1)


def softmax(input: Tensor, dim: int, *, dtype: torch.dtype | None = None) -> Tensor:
    return _softmax(input, dim, dtype, log=False)


def log_softmax(input: Tensor, dim: int, *, dtype: torch.dtype | None = None) -> Tensor:
    return _softmax(input, dim, dtype, log=True)


def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: None = None,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """The classes lie along axis 1, and `target` holds their indices.

    The loss of 16-bit logits is in float32, so they need not be converted first.
    """
    if reduction not in ("none", "mean", "sum"):
        raise ValueError(f"reduction must be none, mean or sum, not {reduction!r}")
    if weight is not None:
        raise ValueError("this cross_entropy has no class weights")
    if target.is_floating_point() or target.is_complex() or target.dtype == torch.bool:
        raise ValueError(f"target must hold class indices, and is of {target.dtype}")
    logits = input.movedim(1, -1) if input.dim() > 2 else input
    labels = checked_labels(target, logits.size(-1), ignore_index)
    losses, _ = ops.cross_entropy(
        logits, labels, ignore_index=ignore_index, label_smoothing=label_smoothing
    )
    if reduction == "none":
        return losses
    return losses.sum() / (labels != ignore_index).sum() if reduction == "mean" else losses.sum()


def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    return ops.gelu(input, approximate=approximate)


def swiglu(gate: Tensor, up: Tensor) -> Tensor:
    """silu(gate) * up."""
    return ops.swiglu(gate, up)


def rope(x: Tensor, cos: Tensor, sin: Tensor, interleaved: bool = False) -> Tensor:
    """x is [batch, positions, heads, D], and cos and sin are [positions, D / 2]."""
    return ops.rope(x, cos, sin, interleaved=interleaved)
