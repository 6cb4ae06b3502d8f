"""Each operator's rule for autograd. It takes what was saved and the gradient of each output."""

from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from ._cross_entropy import cross_entropy_backward

Gradients = Mapping[str, Tensor | None]
_ops = torch.ops.kernelgate

# The outputs that have no gradient.
STATISTICS = {"mask", "mean", "variance", "inverse_rms", "logsumexp"}


class Saved(SimpleNamespace):
    """The tensors that a rule keeps, by name."""

    attributes: dict[str, Any]
    # The inputs whose gradients are asked for.
    needed: set[str]

    def some(self, *names: str) -> dict[str, Any]:
        return {name: self.attributes[name] for name in names}


def _scale(saved: Saved, dy: Tensor) -> Gradients:
    return {"x": _ops.scale(dy, **saved.some("scale"))}


def _column_sum(saved: Saved, dy: Tensor) -> Gradients:
    return {"x": dy.expand_as(saved.x)}


def _dropout(saved: Saved, dy: Tensor, *_: None) -> Gradients:
    mask = None if saved.attributes["is_test"] else saved.mask
    return {"x": _ops.dropout_grad(dy, mask, **saved.some("p", "mode", "is_test"))}


def _layer_norm(saved: Saved, dy: Tensor, *_: None) -> Gradients:
    inputs = (saved.x, saved.mean, saved.variance, dy, saved.scale)
    dx, dscale, dbias = _ops.layer_norm_grad(*inputs, **saved.attributes)
    return {"x": dx, "scale": dscale, "bias": dbias}


def _fused_layer(saved: Saved, dy: Tensor | None, dsum: Tensor | None, *_: None) -> Gradients:
    mask = None if saved.attributes["is_test"] else saved.mask
    dy = torch.zeros_like(saved.sum) if dy is None else dy
    dresidual, dx, dx_bias, dscale, dbias = _ops.fused_dropout_add_layer_norm_grad(
        saved.sum, saved.mean, saved.variance, dy, mask, saved.scale, **saved.attributes
    )
    if dsum is not None:
        kept = _dropout(saved, dsum)["x"]
        assert kept is not None
        dresidual, dx = dresidual + dsum, dx + kept
        dx_bias = dx_bias + _ops.column_sum(kept.reshape(-1, dx_bias.shape[0]))
    return {"x": dx, "residual": dresidual, "x_bias": dx_bias, "scale": dscale, "bias": dbias}


def _rms_norm(saved: Saved, dy: Tensor | None, _: None, dsum: Tensor | None) -> Gradients:
    if dy is None:
        return {"x": dsum, "residual": dsum}
    has_sum = saved.residual is not None
    dx, dweight = _ops.rms_norm_grad(
        saved.sum if has_sum else saved.x,
        saved.inverse_rms,
        dy,
        saved.weight,
        **saved.some("weight_offset"),
    )
    if has_sum and dsum is not None:
        dx = dx + dsum
    return {"x": dx, "residual": dx, "weight": dweight}


def _softmax(saved: Saved, dy: Tensor) -> Gradients:
    return {"x": _ops.softmax_grad(saved.y, dy, **saved.attributes)}


def _cross_entropy(saved: Saved, dloss: Tensor, _: None) -> Gradients:
    inputs = (saved.logits, saved.labels, saved.logsumexp, dloss)
    return {"logits": cross_entropy_backward(*inputs, **saved.attributes)}


def _gelu(saved: Saved, dy: Tensor) -> Gradients:
    return {"x": _ops.gelu_grad(saved.x, dy, **saved.attributes)}


def _swiglu(saved: Saved, dy: Tensor) -> Gradients:
    dgate, dup = _ops.swiglu_grad(saved.gate, saved.up, dy)
    return {"gate": dgate, "up": dup}


def _rope(saved: Saved, dy: Tensor) -> Gradients:
    if saved.needed != {"x"}:
        raise RuntimeError("rope has no gradient for cos or sin; detach them")
    attributes = saved.attributes | {"inverse": not saved.attributes["inverse"]}
    return {"x": _ops.rope(dy, saved.cos, saved.sin, **attributes)}


# Each rule, and the inputs and outputs that it keeps.
GRADIENTS: dict[str, tuple[Callable[..., Gradients], str]] = {
    "scale": (_scale, ""),
    "column_sum": (_column_sum, "x"),
    "dropout": (_dropout, "mask"),
    "layer_norm": (_layer_norm, "x scale mean variance"),
    "fused_dropout_add_layer_norm": (_fused_layer, "sum mask scale mean variance"),
    "rms_norm": (_rms_norm, "x weight residual inverse_rms sum"),
    "softmax": (_softmax, "y"),
    "cross_entropy": (_cross_entropy, "logits labels logsumexp"),
    "gelu": (_gelu, "x"),
    "swiglu": (_swiglu, "gate up"),
    "rope": (_rope, "cos sin"),
}
