"""Views, joins, gathers and scatters."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ..._core import Error
from .graph import IndexUse, NeedsValues, Node, Size, are_known_equal, broadcast
from .lower_bits import reinterpreted
from .lower_sorting import order_of, scattered_by, sorted_by
from .lowering import Call, Value, axis_of, lowers
from .rounding import name_of


@lowers("view _unsafe_view _reshape_alias squeeze unsqueeze alias detach lift_fresh", is_view=True)
@lowers("prims.view_of prims.squeeze prims.split_dim prims.collapse_view", is_view=True)
@lowers("prims.reshape prims.collapse")
def _reshape(call: Call, x: Value, *_: Any) -> Node:
    if x.dtype != call.dtype:
        return reinterpreted(x.node, x.dtype, call.dtype, call.shape)
    return x.node.reshape(call.shape)


@lowers("expand", is_view=True)
def _expand(call: Call, x: Value, *_: Any, **__: Any) -> Node:
    return x.node.expand(call.shape)


@lowers("prims.broadcast_in_dim", is_view=True)
def _broadcast_in_dim(call: Call, x: Value, shape: Any, axes: Sequence[int]) -> Node:
    sizes = dict(zip(axes, x.node.shape, strict=True))
    return x.node.reshape([sizes.get(axis, 1) for axis in range(len(shape))]).expand(call.shape)


@lowers("permute prims.transpose", is_view=True)
def _permute(call: Call, x: Value, dims: Sequence[int]) -> Node:
    return x.node.permute([axis_of(x.node, dim) for dim in dims])


@lowers("transpose t", is_view=True)
def _transpose(call: Call, x: Value, first: int = 0, second: int = -1) -> Node:
    first, second = axis_of(x.node, first), axis_of(x.node, second)
    swapped = {first: second, second: first}
    return x.node.permute([swapped.get(axis, axis) for axis in range(len(call.shape))])


def _from_start(position: Size, size: Size) -> Size:
    return torch.sym_max(position + size, 0) if position < 0 else position


@lowers("slice", is_view=True)
def _slice(
    call: Call, x: Value, dim: int = 0, start: Size = None, end: Size = None, step: Size = 1
) -> Node:
    axis = axis_of(x.node, dim)
    first = 0 if start is None else _from_start(start, x.node.shape[axis])
    return x.node.slice(axis, first, call.shape[axis], step)


@lowers("select", is_view=True)
def _select(call: Call, x: Value, dim: int, index: Size) -> Node:
    axis = axis_of(x.node, dim)
    return x.node.slice(axis, _from_start(index, x.node.shape[axis]), 1).reshape(call.shape)


@lowers("diagonal", is_view=True)
def _diagonal(call: Call, x: Value, offset: int = 0, first: int = 0, second: int = 1) -> Node:
    axes = [axis_of(x.node, first), axis_of(x.node, second)]
    width = x.node.shape[axes[1]]
    start = offset if offset >= 0 else -offset * width
    return x.node.to_rows(axes).slice(len(call.shape) - 1, start, call.shape[-1], width + 1)


def _windows_of(node: Node, dim: int, size: Size, step: Size, shape: Sequence[Size]) -> Node:
    return node.then("windows", shape, parameters=(axis_of(node, dim), size, step))


@lowers("unfold", is_view=True)
def _unfold(call: Call, x: Value, dim: int, size: Size, step: Size) -> Node:
    return _windows_of(x.node, dim, size, step, call.shape)


@lowers("unfold_backward")
def _fold(call: Call, x: Value, shape: Any, dim: int, size: Size, step: Size) -> Node:
    positions = _windows_of(call.builder.iota(call.shape), dim, size, step, x.node.shape)
    zeros = call.builder.constant(0).expand([math.prod(call.shape)])
    total = zeros.then("scatter_add", zeros.shape, positions.flatten(), x.node.flatten())
    return call.stored(total.reshape(call.shape))


@lowers("flip prims.rev")
def _flip(call: Call, x: Value, dims: Sequence[int]) -> Node:
    node = x.node
    for axis in (axis_of(node, dim) for dim in dims if node.shape):
        node = node.slice(axis, node.shape[axis] - 1, node.shape[axis], -1)
    return node


@lowers("repeat")
def _repeat(call: Call, x: Value, repeats: Sequence[Size]) -> Node:
    sizes = (1,) * (len(repeats) - len(x.node.shape)) + x.node.shape
    spaced = x.node.reshape([extent for size in sizes for extent in (1, size)])
    pairs = zip(repeats, sizes, strict=True)
    return spaced.expand([extent for pair in pairs for extent in pair]).reshape(call.shape)


def _joined(parts: Sequence[Node], axis: int) -> Node:
    shape = list(parts[0].shape)
    shape[axis] = sum(part.shape[axis] for part in parts)
    return parts[0].then("concat", shape, *parts[1:], parameters=[axis])


@lowers("cat prims.cat")
def _cat(call: Call, parts: Sequence[Value], dim: int = 0) -> Node:
    nodes = [part.to(call.dtype) for part in parts if len(part.node.shape) == len(call.shape)]
    return _joined(nodes, axis_of(nodes[0], dim))


@lowers("constant_pad_nd")
def _pad(call: Call, x: Value, pads: Sequence[Size], value: Any = 0) -> Node:
    node = x.node
    for back, widths in enumerate(zip(pads[::2], pads[1::2], strict=True)):
        axis = len(node.shape) - 1 - back
        shapes = [
            (*node.shape[:axis], torch.sym_max(n, 0), *node.shape[axis + 1 :]) for n in widths
        ]
        before, after = (call.operand(value).expand(shape) for shape in shapes)
        padded = _joined([before, node, after], axis)
        node = padded.slice(axis, torch.sym_max(-widths[0], 0), call.shape[axis])
    return node


def written(base: Node, view: Callable[[Node], Node], values: Node) -> Node:
    """`base`, once the values are stored in a view of it."""
    positions = view(base.builder.iota(base.shape))
    flat = base.flatten()
    spread = values.expand(positions.shape).flatten()
    return flat.then("scatter", flat.shape, positions.flatten(), spread).reshape(base.shape)


def _trimmed(node: Node, shape: Sequence[Size], kept: int | None = None) -> Node:
    for axis, size in enumerate(shape):
        if axis != kept and not are_known_equal([node.shape[axis]], [size]):
            node = node.slice(axis, 0, size)
    return node


def gathered(x: Node, axis: int, index: Node) -> Node:
    if order := order_of(index, x, axis):
        return sorted_by(x, order)
    rows = _trimmed(x, index.shape, axis).to_rows([axis])
    indices = index.to_rows([axis])
    picked = rows.then("gather", indices.shape, indices)
    return index.from_rows(picked, [axis], [index.shape[axis]])


@lowers("gather")
def _gather(call: Call, x: Value, dim: int, index: Value, sparse_grad: bool = False) -> Node:
    axis = axis_of(x.node, dim)
    call.builder.index_uses.append(IndexUse(index.node, x.node.shape[axis], overwrites=False))
    return gathered(x.node, axis, index.node)


def _scattered(call: Call, rows: Node, indices: Node, values: Node, adds: bool) -> Node:
    if not adds:
        return rows.then("scatter", rows.shape, indices, values)
    # PyTorch keeps these sums in the tensor itself, and rounds each to its type.
    dtype = name_of(call.dtype) if call.dtype.is_floating_point else None
    return call.stored(rows.then("scatter_add", rows.shape, indices, values, dtype=dtype))


@lowers("scatter")
def _scatter(
    call: Call, x: Value, dim: int, index: Value, source: Any, reduce: str | None = None
) -> Node:
    if reduce not in (None, "add"):
        raise Error(f"no primitive scatters with {reduce}; gather, combine and scatter instead")
    axis = axis_of(x.node, dim)
    call.builder.index_uses.append(IndexUse(index.node, x.node.shape[axis], reduce is None))
    values = call.operand(source)
    shape = index.node.shape
    values = _trimmed(values, shape) if values.shape else values.expand(shape)
    if order := order_of(index.node, x.node, axis):
        if reduce is None:
            return scattered_by(x.node, order, values)
        zeros = call.builder.constant(0).expand(call.shape)
        return call.stored(x.node + scattered_by(zeros, order, values))
    part = _trimmed(x.node, shape, axis)
    operands = (node.to_rows([axis]) for node in (part, index.node, values))
    rows = _scattered(call, next(operands), next(operands), next(operands), reduce is not None)
    result = part.from_rows(rows, [axis], [call.shape[axis]])
    if part is x.node:
        return result
    return written(x.node, lambda whole: _trimmed(whole, shape, axis), result)


@lowers("scatter_add")
def _scatter_add(call: Call, x: Value, dim: int, index: Value, source: Value) -> Any:
    return _scatter(call, x, dim, index, source, "add")


class _Indexing:
    """x[indices], as one index into each row of x."""

    def __init__(self, x: Node, indices: Sequence[Value | None], overwrites: bool = False) -> None:
        given = {axis: index for axis, index in enumerate(indices) if index is not None}
        if any(index.dtype in (torch.bool, torch.uint8) for index in given.values()):
            raise NeedsValues
        self.axes = list(given)
        self.rows = x.to_rows(self.axes)
        shape = broadcast([index.node.shape for index in given.values()])
        flat = x.builder.constant(0, "i64")
        for axis, index in given.items():
            x.builder.index_uses.append(IndexUse(index.node, x.shape[axis], overwrites))
            wrapped = index.node.apply("add", x.shape[axis], dtype="i64")
            position = index.node.apply("less", 0, dtype="i64").where(wrapped, index.node)
            flat = flat.apply("multiply", x.shape[axis], dtype="i64")
            flat = flat.apply("add", position, dtype="i64")
        others = self.rows.shape[:-1]
        self.indices = flat.flatten().expand((*others, math.prod(shape)))
        # The index's axes take the place of the indexed ones if those are adjacent, or come first.
        start = self.axes[0] if self.axes[-1] - self.axes[0] < len(self.axes) else 0
        self.result_axes = list(range(start, start + len(shape)))
        self.result_shape = (*others[:start], *shape, *others[start:])
        self.shape = shape


@lowers("index _unsafe_index")
def _index(call: Call, x: Value, indices: Sequence[Value | None]) -> Node:
    by = _Indexing(x.node, indices)
    if len(x.node.shape) == 1 and indices[0] and (order := order_of(indices[0].node, x.node, 0)):
        return sorted_by(x.node, order)
    picked = by.rows.then("gather", by.indices.shape, by.indices)
    return call.builder.iota(by.result_shape).from_rows(picked, by.result_axes, by.shape)


@lowers("index_put _unsafe_index_put _index_put_impl")
def _index_put(
    call: Call, x: Value, indices: Sequence[Any], values: Value, adds: bool = False, *_: Any
) -> Node:
    source = values.to(call.dtype)
    if len(indices) == 1 and indices[0].dtype == torch.bool and not source.shape and not adds:
        mask: Node = indices[0].node
        padding = (1,) * (len(call.shape) - len(mask.shape))
        return mask.reshape((*mask.shape, *padding)).where(source, x.node)
    by = _Indexing(x.node, indices, overwrites=not adds)
    spread = source.expand(by.result_shape).to_rows(by.result_axes)
    if len(call.shape) == 1 and not adds and (order := order_of(indices[0].node, x.node, 0)):
        return scattered_by(x.node, order, spread)
    rows = _scattered(call, by.rows, by.indices, spread, adds)
    return x.node.from_rows(rows, by.axes, [call.shape[axis] for axis in by.axes])
