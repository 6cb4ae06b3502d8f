"""Sums, extremes, scans, softmax and matrix products."""

import math
from collections.abc import Sequence
from typing import Any

import torch

from .graph import Node, copied_operands
from .lowering import Call, Value, axis_of, lowers
from .rounding import FP8, SIXTEEN_BITS, is_held_in, name_of, stored

Dims = int | Sequence[int] | None
_SCALINGS = ("multiply", "divide", "store")


def _axes(node: Node, dims: Dims) -> list[int]:
    listed = [dims] if isinstance(dims, int) else dims or range(len(node.shape))
    return sorted(axis_of(node, dim) for dim in listed) if node.shape else []


def _reduced(node: Node, primitive: str, dims: Dims, dtype: str | None = None) -> Node:
    """It keeps the axes, each with one element."""
    axes = _axes(node, dims)
    rows = node.to_rows(axes)
    kept = [1 if axis in axes else size for axis, size in enumerate(node.shape)]
    return rows.then(primitive, rows.shape[:-1], dtype=dtype).reshape(kept)


def _count(node: Node, dims: Dims) -> Any:
    return math.prod(node.shape[axis] for axis in _axes(node, dims))


def _mean(node: Node, dims: Dims) -> Node:
    mean: Node = _reduced(node, "sum", dims) / _count(node, dims)
    return mean


@lowers("sum prims.sum")
def _sum(call: Call, x: Value, dim: Dims = None, *_: Any, **__: Any) -> Node:
    return call.stored(_reduced(x.to(call.dtype), "sum", dim).reshape(call.shape))


@lowers("prod prims.prod")
def _product(call: Call, x: Value, dim: Dims = None, *_: Any, **__: Any) -> Node:
    # PyTorch rounds each partial product to the result's type.
    dtype = name_of(call.dtype) if call.dtype.is_floating_point else None
    return call.stored(_reduced(x.to(call.dtype), "product", dim, dtype).reshape(call.shape))


@lowers("mean")
def _average(call: Call, x: Value, dim: Dims = None, *_: Any, **__: Any) -> Node:
    return call.stored(_mean(x.to(call.dtype), dim).reshape(call.shape))


@lowers("var_mean var prims.var")
def _variance(
    call: Call, x: Value, dim: Dims = None, correction: Any = None, keepdim: bool = False
) -> list[Node]:
    mean = _mean(x.node, dim)
    deviation = x.node - mean
    freedom = torch.sym_max(_count(x.node, dim) - (1 if correction is None else correction), 0)
    variance = _reduced(deviation * deviation, "sum", dim) / freedom
    return [call.stored(moment.reshape(call.shape)) for moment in (variance, mean)]


@lowers("any")
def _any(call: Call, x: Value, dim: Dims = None, keepdim: bool = False) -> Node:
    return _reduced(x.to(torch.bool), "max", dim).reshape(call.shape)


@lowers("all")
def _all(call: Call, x: Value, dim: Dims = None, keepdim: bool = False) -> Node:
    return (-_reduced(-x.to(torch.bool), "max", dim)).reshape(call.shape)


@lowers("amax max prims.amax")
def _largest(call: Call, x: Value, dim: Dims = None, keepdim: bool = False) -> list[Node]:
    node = x.to(call.dtype)
    position = _reduced(node, "argmax", dim)
    return [result.reshape(call.shape) for result in (_reduced(node, "max", dim), position)]


@lowers("amin min prims.amin")
def _smallest(call: Call, x: Value, dim: Dims = None, keepdim: bool = False) -> list[Node]:
    node = -x.to(call.dtype)
    position = _reduced(node, "argmax", dim)
    return [result.reshape(call.shape) for result in (-_reduced(node, "max", dim), position)]


@lowers("argmax")
def _argmax(call: Call, x: Value, dim: Dims = None, keepdim: bool = False) -> Node:
    return _reduced(x.node, "argmax", dim).reshape(call.shape)


@lowers("argmin")
def _argmin(call: Call, x: Value, dim: Dims = None, keepdim: bool = False) -> Node:
    return _reduced(-x.node, "argmax", dim).reshape(call.shape)


def _scanned(node: Node, primitive: str, dim: int) -> Node:
    axes = _axes(node, dim)
    rows = node.to_rows(axes)
    sizes = [node.shape[axis] for axis in axes]
    return node.from_rows(rows.then(primitive, rows.shape), axes, sizes)


@lowers("cumsum")
def _running_sum(call: Call, x: Value, dim: int, dtype: Any = None) -> Node:
    return call.stored(_scanned(x.to(call.dtype), "running_sum", dim))


@lowers("cumprod")
def _running_product(call: Call, x: Value, dim: int, dtype: Any = None) -> Node:
    return call.stored(_scanned(x.to(call.dtype), "running_product", dim))


@lowers("cummax")
def _running_max(call: Call, x: Value, dim: int) -> list[Node]:
    largest = _scanned(x.node, "running_max", dim)
    along = [size if axis in _axes(x.node, dim) else 1 for axis, size in enumerate(call.shape)]
    positions = x.node.apply("equal", largest).where(call.builder.iota(along), 0)
    return [largest, _scanned(positions, "running_max", dim)]


@lowers("logcumsumexp _logcumsumexp")
def _running_log_sum(call: Call, x: Value, dim: int) -> Node:
    largest = _reduced(x.node, "max", dim).apply("pivot")
    shift = largest.apply("abs").apply("equal", math.inf).where(0, largest)
    total = shift + _scanned((x.node - shift).apply("exp"), "running_sum", dim).apply("log")
    # A kernel merges one term at a time, and rounds the logarithm after each.
    return call.stored(total.then("addend", total.shape, parameters=[_count(x.node, dim)]))


def _shifted(x: Value, dim: int) -> Node:
    """Any shift gives the same softmax, so an error in the maximum is none."""
    return x.node - _reduced(x.node, "max", dim).apply("pivot")


@lowers("_softmax")
def _softmax(call: Call, x: Value, dim: int, half_to_float: bool) -> Node:
    powers = _shifted(x, dim).apply("exp")
    return call.stored(powers / _reduced(powers, "sum", dim))


@lowers("_safe_softmax")
def _safe_softmax(call: Call, x: Value, dim: int, dtype: Any = None) -> Node:
    """A row of -inf gives zeros."""
    largest = _reduced(x.node, "max", dim).apply("pivot")
    is_empty = largest.apply("equal", -math.inf)
    powers = (x.node - is_empty.where(0, largest)).apply("exp")
    return call.stored(powers / is_empty.where(1, _reduced(powers, "sum", dim)))


@lowers("_log_softmax")
def _log_softmax(call: Call, x: Value, dim: int, half_to_float: bool) -> Node:
    shifted = _shifted(x, dim)
    return call.stored(shifted - _reduced(shifted.apply("exp"), "sum", dim).apply("log"))


@lowers("_softmax_backward_data")
def _softmax_gradient(call: Call, dy: Value, y: Value, dim: int, dtype: Any) -> Node:
    storage = call.builder.storage

    def from_stored_output(origin: Node) -> Node:
        # In attention dy is dO·Vᵀ, and a flash kernel finds Σ dy·y as Σ dO·O, from the stored O.
        # O has two roundings to T, its weights' and its own. Each moves that sum by no more than
        # rounding each element of V would.
        if origin.primitive in ("cast", "store"):
            inner = origin.operands[0].with_origins(from_stored_output)
            return inner.apply(origin.primitive, dtype=origin.dtype)
        if origin.primitive != "matmul":
            return origin
        upstream, values = origin.operands
        return upstream.then(
            "matmul", origin.shape, stored(stored(values * 1, storage) * 1, storage)
        )

    weights = dy.node.with_origins(from_stored_output) if storage in SIXTEEN_BITS else dy.node
    return call.stored(y.node * (dy.node - _reduced(weights * y.node, "sum", dim)))


def _scaled_or_copied(node: Node) -> Sequence[Node]:
    return node.operands if node.primitive in _SCALINGS else copied_operands(node)


def _has_fp8_values(node: Node, of_operands: list[bool]) -> bool:
    if node.primitive in _SCALINGS:
        return any(of_operands)
    return all(of_operands) if of_operands else is_held_in(node, FP8)


def _is_from_fp8(node: Node) -> bool:
    """Perhaps with a scale, which a kernel applies after its product."""
    return node.derive(_scaled_or_copied, _has_fp8_values)


@lowers("mm bmm _int_mm")
def _matrix_product(call: Call, a: Value, b: Value, out_dtype: Any = None) -> Node:
    left, right = a.node, b.node
    if call.builder.storage in SIXTEEN_BITS and a.dtype.is_floating_point:
        left, right = (stored(side, call.builder.storage) for side in (left, right))
    dtype = FP8[0] if _is_from_fp8(left) and _is_from_fp8(right) else None
    return call.stored(left.then("matmul", call.shape, right, dtype=dtype))
