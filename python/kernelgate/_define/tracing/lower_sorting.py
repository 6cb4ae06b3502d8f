"""Sorts, and the gathers and scatters that take a sort's indices."""

from dataclasses import dataclass
from typing import Any

from .graph import Node, Order, are_known_equal
from .lowering import Call, Value, axis_of, lowers

SORTS = ("sort", "topk", "argmax", "argmin", "max", "min")


@dataclass(frozen=True)
class SortRequest:
    """What one of SORTS asks for. Without a `dim` it sorts the flattened tensor."""

    dim: int | None
    is_descending: bool
    # Whether equal keys may come in any order, and whether the chosen ones may.
    are_ties_open: bool = False
    is_sorted: bool = True


def request_of(name: str, *args: Any, **kwargs: Any) -> SortRequest:
    """The arguments are those after the tensor."""

    def of_sort(dim: int = -1, descending: bool = False, stable: bool | None = None) -> SortRequest:
        return SortRequest(dim, descending, not stable)

    def of_topk(k: Any, dim: int = -1, largest: bool = True, sorted: bool = True) -> SortRequest:
        return SortRequest(dim, largest, True, sorted)

    def of_extreme(dim: int | None = None, keepdim: bool = False) -> SortRequest:
        return SortRequest(dim, name.endswith("max"))

    parsers: dict[str, Any] = {"sort": of_sort, "topk": of_topk}
    request: SortRequest = parsers.get(name, of_extreme)(*args, **kwargs)
    return request


def sorted_by(x: Node, order: Order) -> Node:
    """The elements of `x` that the order's indices select."""
    rows = x.to_rows([order.axis])
    whole = rows.then("sort_by", rows.shape, order.keys, parameters=[int(order.are_ties_open)])
    if not are_known_equal([order.count], rows.shape[-1:]):
        whole = whole.slice(len(rows.shape) - 1, 0, order.count)
    return x.from_rows(whole, [order.axis], [order.count])


def scattered_by(base: Node, order: Order, values: Node) -> Node:
    """`base`, with the values at the order's indices."""
    rows, given = base.to_rows([order.axis]), values.to_rows([order.axis])
    last, length = len(rows.shape) - 1, rows.shape[-1]

    def unsorted(by_place: Node) -> Node:
        ties = [int(order.are_ties_open)]
        return by_place.then("unsort_by", rows.shape, order.keys, parameters=ties)

    if are_known_equal([order.count], [length]):
        return base.from_rows(unsorted(given), [order.axis], [length])
    padding = given.slice(last, order.count - 1, 1).expand((*rows.shape[:-1], length - order.count))
    padded = given.then("concat", rows.shape, padding, parameters=[last])
    is_chosen = base.builder.iota([length]).apply("less", order.count, dtype="i64")
    merged = unsorted(is_chosen.expand(rows.shape)).where(unsorted(padded), rows)
    return base.from_rows(merged, [order.axis], [length])


def order_of(index: Node, indexed: Node, axis: int) -> Order | None:
    """The sort that gave the index, if that was along the same axis of a tensor of that shape.

    A near tie then touches only the two elements, and not all that lie between them.
    """
    count = index.shape[axis] if axis < len(index.shape) else None
    orders = index.builder.orders
    is_start = index.primitive == "slice" and are_known_equal(index.parameters, (axis, 0, count, 1))
    order = orders.get(index) or (orders.get(index.operands[0]) if is_start else None)
    if order is None or order.axis != axis or len(indexed.shape) != len(index.shape):
        return None
    fits = are_known_equal(indexed.to_rows([axis]).shape, order.keys.shape)
    return Order(order.keys, axis, count, order.are_ties_open) if fits else None


def _register(name: str) -> None:
    @lowers(name)
    def lowering(call: Call, x: Value, *args: Any, **kwargs: Any) -> list[Node]:
        if not x.node.shape:
            return [x.node, call.builder.constant(0, "i64")]
        request = request_of(name, *args, **kwargs)
        axis = axis_of(x.node, request.dim or 0)
        rows = x.node.to_rows([axis])
        keys = rows if request.is_descending else -rows
        order = Order(keys, axis, call.shape[axis], request.are_ties_open)
        along = [size if at == axis else 1 for at, size in enumerate(x.node.shape)]
        indices = sorted_by(call.builder.iota(along).expand(x.node.shape), order)
        call.builder.orders[indices] = order
        return [sorted_by(x.node, order), indices]


_register("sort")
_register("topk")
