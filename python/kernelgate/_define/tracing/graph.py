"""The nodes of a graph while it is being traced."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from torch.fx.experimental.symbolic_shapes import statically_known_true

# An int, or PyTorch's symbolic one. To compare two of those makes the trace serve fewer shapes.
Size = Any
Shape = tuple[Size, ...]
Fact = TypeVar("Fact")

_LARGE = 2**20
_MOST_COPIED_STEPS = 16
# Each row of their results needs only that row of their operands.
_BY_ROW = ("reshape", "expand", "multiply", "divide", "add", "subtract", "cast", "store")
# Their results are elements of these operands, or the negations of those.
_COPIED_OPERANDS = {
    **dict.fromkeys(["reshape", "permute", "expand", "slice", "windows", "gather"], slice(1)),
    **dict.fromkeys(["sort_by", "unsort_by"], slice(1)),
    **dict.fromkeys(["concat", "negate", "abs", "maximum", "max", "running_max"], slice(None)),
    "where": slice(1, 3),
    "scatter": slice(0, 3, 2),
}


class NeedsValues(BaseException):
    """The reference cannot be traced without its inputs' values. Its own handlers miss this."""


def _is_known(claim: Any) -> bool:
    return claim if isinstance(claim, bool) else statically_known_true(claim)


def are_known_equal(a: Sequence[Size], b: Sequence[Size]) -> bool:
    return len(a) == len(b) and all(_is_known(x == y) for x, y in zip(a, b, strict=True))


def broadcast(shapes: Sequence[Shape]) -> Shape:
    rank = max(map(len, shapes))
    padded = [(1,) * (rank - len(shape)) + shape for shape in shapes]
    return tuple(
        next((size for size in sizes if not _is_known(size == 1)), 1)
        for sizes in zip(*padded, strict=True)
    )


@dataclass(frozen=True)
class IndexUse:
    """A gather or a scatter, along an axis of `length` elements."""

    index: "Node"
    length: Size
    overwrites: bool

    @property
    def is_fixed(self) -> bool:
        return isinstance(self.length, int)


@dataclass(frozen=True)
class Order:
    """The first `count` of a sort along `axis`. `keys` has that axis last, and sorts downwards."""

    keys: "Node"
    axis: int
    count: Size
    are_ties_open: bool


@dataclass
class Builder:
    """What the next nodes are made with."""

    # The storage type T.
    storage: str
    # Whether the trace is of one case, so that every size is a number.
    has_values: bool = False
    # Where the reference is, and the type of its arithmetic there.
    step: str = ""
    compute: str = "f32"
    index_uses: list[IndexUse] = dataclasses.field(default_factory=list)
    # By the node of a sort's indices.
    orders: dict["Node", Order] = dataclasses.field(default_factory=dict)
    # For a table that PyTorch has computed from integer inputs, their names.
    inputs_of_tables: dict["Node", frozenset[str]] = dataclasses.field(default_factory=dict)
    # What `derive` has found of the nodes, by its rule.
    facts: dict[object, dict["Node", Any]] = dataclasses.field(default_factory=dict)

    def leaf(self, primitive: str, dtype: str, shape: Sequence[Size], source: Any = None) -> "Node":
        return Node(self, primitive, (), dtype, tuple(shape), tuple(shape), self.step, source)

    def constant(self, value: Any, dtype: str | None = None) -> "Node":
        return Node(self, "constant", (), dtype or self.compute, (), (value,), self.step)

    def iota(self, shape: Sequence[Size]) -> "Node":
        """Each element's position."""
        return self.leaf("iota", "i64", [math.prod(shape)]).reshape(shape)


@dataclass(frozen=True, eq=False)
class Node:
    builder: Builder
    primitive: str
    operands: tuple["Node", ...]
    dtype: str
    shape: Shape
    parameters: tuple[Any, ...]
    step: str
    # An input's name, or a table's tensor.
    source: Any = None

    def then(
        self,
        primitive: str,
        shape: Sequence[Size],
        *others: "Node",
        parameters: Sequence[Any] = (),
        dtype: str | None = None,
    ) -> "Node":
        """A node whose first operand is this one."""
        operands = (self, *others)
        copied = operands[_COPIED_OPERANDS.get(primitive, slice(0))]
        dtype = dtype or (copied[0].dtype if copied else self.builder.compute)
        step = self.builder.step
        return Node(self.builder, primitive, operands, dtype, tuple(shape), tuple(parameters), step)

    def apply(self, primitive: str, *others: Any, dtype: str | None = None) -> "Node":
        """An element at a time. The other operands may be numbers."""
        nodes = [o if isinstance(o, Node) else self.builder.constant(o, dtype) for o in others]
        shape = broadcast([node.shape for node in (self, *nodes)])
        return self.then(primitive, shape, *nodes, dtype=dtype)

    def __add__(self, other: Any) -> "Node":
        return self.apply("add", other)

    def __sub__(self, other: Any) -> "Node":
        return self.apply("subtract", other)

    def __mul__(self, other: Any) -> "Node":
        return self.apply("multiply", other)

    def __truediv__(self, other: Any) -> "Node":
        return self.apply("divide", other)

    def __neg__(self) -> "Node":
        return self.apply("negate")

    def __invert__(self) -> "Node":
        return self.apply("equal", 0, dtype="bool")

    def where(self, yes: Any, no: Any) -> "Node":
        return self.apply("where", yes, no)

    def reshape(self, shape: Sequence[Size]) -> "Node":
        if are_known_equal(self.shape, shape):
            return self
        return self.then("reshape", shape, parameters=shape)

    def flatten(self) -> "Node":
        return self.reshape([math.prod(self.shape)])

    def expand(self, shape: Sequence[Size]) -> "Node":
        if are_known_equal(self.shape, shape):
            return self
        return self.then("expand", shape, parameters=shape)

    def permute(self, axes: Sequence[int]) -> "Node":
        if list(axes) == sorted(axes):
            return self
        return self.then("permute", [self.shape[axis] for axis in axes], parameters=axes)

    def slice(self, axis: int, start: Size, count: Size, step: Size = 1) -> "Node":
        shape = (*self.shape[:axis], count, *self.shape[axis + 1 :])
        parameters = (axis, start, count, step)
        is_large = self.builder.has_values and math.prod(self.shape) > _LARGE
        if not is_large or axis > 0 or self.derive(_operands_by_row, _height) > _MOST_COPIED_STEPS:
            return self.then("slice", shape, parameters=parameters)
        # A node is evaluated over one box, which around several experts' weights is all of them.
        # So each slice gets its own copy of the few steps that made the weights.
        if not self.operands:
            return dataclasses.replace(self).then("slice", shape, parameters=parameters)
        operands = tuple(
            operand.slice(*parameters) if _shares_rows(operand, self) else operand
            for operand in self.operands
        )
        own = shape if self.primitive in ("reshape", "expand") else self.parameters
        return dataclasses.replace(self, operands=operands, shape=shape, parameters=own)

    def to_rows(self, axes: Sequence[int]) -> "Node":
        """With these axes moved to the end, and merged into one."""
        moved = self.permute(self._order_for(axes))
        kept = len(self.shape) - len(axes)
        return moved.reshape((*moved.shape[:kept], math.prod(moved.shape[kept:])))

    def from_rows(self, rows: "Node", axes: Sequence[int], sizes: Sequence[Size]) -> "Node":
        """Undoes to_rows for `rows`, whose merged axes now have these sizes."""
        order = self._order_for(axes)
        moved = rows.reshape((*rows.shape[:-1], *sizes))
        return moved.permute([order.index(axis) for axis in range(len(order))])

    def _order_for(self, axes: Sequence[int]) -> list[int]:
        return [*(axis for axis in range(len(self.shape)) if axis not in axes), *axes]

    def copies(self) -> list["Node"]:
        """Its origins, and the nodes that copy their elements on to this one."""
        return in_order([self], copied_operands)

    def origins(self) -> list["Node"]:
        """The nodes that compute the elements of which this one holds copies."""
        return [node for node in self.copies() if not copied_operands(node)]

    def sole_origin(self) -> "Node | None":
        """Its origin, unless it has several."""
        return self.derive(copied_operands, _sole_origin)

    def derive(
        self,
        operands_of: Callable[["Node"], Sequence["Node"]],
        rule: Callable[["Node", list[Fact]], Fact],
    ) -> Fact:
        """Gives the fact that `rule` derives from a node and from the facts of those operands.

        It visits each node once in a trace, and without recursion, since a chain may be long.
        """
        facts: dict[Node, Fact] = self.builder.facts.setdefault(rule, {})
        for node in in_order([self], lambda node: () if node in facts else operands_of(node)):
            if node not in facts:
                facts[node] = rule(node, [facts[operand] for operand in operands_of(node)])
        return facts[self]

    def with_origins(self, change: Callable[["Node"], "Node"]) -> "Node":
        """The same copies, of change(origin) for each of the origins."""
        changed: dict[Node, Node] = {}
        for node in self.copies():
            copied = copied_operands(node)
            operands = list(node.operands)
            if copied:
                operands[_COPIED_OPERANDS[node.primitive]] = [changed[source] for source in copied]
            is_same = tuple(operands) == node.operands
            rebuilt = node if is_same else dataclasses.replace(node, operands=tuple(operands))
            changed[node] = rebuilt if copied else change(node)
        return changed[self]


def copied_operands(node: Node) -> Sequence[Node]:
    return node.operands[_COPIED_OPERANDS.get(node.primitive, slice(0))]


def _shares_rows(operand: Node, node: Node) -> bool:
    is_aligned = node.primitive == "reshape" or len(operand.shape) == len(node.shape)
    return is_aligned and operand.shape[:1] == node.shape[:1]


def _operands_by_row(node: Node) -> Sequence[Node]:
    return node.operands if node.primitive in _BY_ROW else ()


def _height(node: Node, heights: list[float]) -> float:
    """The steps from the leaves, or infinity unless they all keep the first axis apart."""
    is_mixed = node.primitive == "reshape" and not _shares_rows(node.operands[0], node)
    if is_mixed or (node.operands and not heights):
        return math.inf
    return 1 + max(heights, default=0)


def _sole_origin(node: Node, origins: list[Node | None]) -> Node | None:
    if not origins:
        return node
    return origins[0] if len(set(origins)) == 1 else None


def in_order(
    roots: Sequence[Node],
    operands_of: Callable[[Node], Sequence[Node]] = lambda node: node.operands,
) -> list[Node]:
    """The nodes that the roots need, each after its operands."""
    ordered: dict[Node, None] = {}
    pending = list(reversed(roots))
    while pending:
        waiting = [operand for operand in operands_of(pending[-1]) if operand not in ordered]
        if waiting:
            pending.extend(reversed(waiting))
        else:
            ordered.setdefault(pending.pop())
    return list(ordered)
