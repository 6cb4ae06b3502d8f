"""The table from PyTorch's operators to primitives. The `lower_` modules fill it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from .graph import Builder, Node
from .rounding import converted, name_of, stored


@dataclass(frozen=True)
class Value:
    """A tensor among an operator's arguments."""

    node: Node
    # PyTorch's type for it.
    dtype: Any

    def to(self, dtype: Any) -> Node:
        return converted(self.node, self.dtype, dtype)


@dataclass(frozen=True)
class Call:
    builder: Builder
    # The shape and type of the first result.
    shape: tuple[Any, ...]
    dtype: Any
    # Whether the reference itself makes it, and not one of PyTorch's decompositions.
    is_explicit: bool

    def operand(self, value: Any, dtype: Any = None) -> Node:
        """A tensor or a number, in the result's type or in `dtype`."""
        dtype = dtype or self.dtype
        if isinstance(value, Value):
            return value.to(dtype)
        is_truncated = isinstance(value, float) and not dtype.is_floating_point
        constant = self.builder.constant(int(value) if is_truncated else value)
        return stored(constant, name_of(dtype)) if dtype.is_floating_point else constant

    def stored(self, node: Node) -> Node:
        """A result of arithmetic, in the result's type."""
        dtype = name_of(self.dtype)
        return ~~node if dtype == "bool" else stored(node, dtype)


Lowering = Callable[..., Node | Sequence[Node]]
# Each takes a Call, and then the operator's own arguments.
LOWERINGS: dict[str, Lowering] = {}
# Those whose result shares the memory of their first argument.
VIEWS: set[str] = set()


def lowers(names: str, is_view: bool = False) -> Callable[[Lowering], Lowering]:
    """The names are those of `aten`, or else begin with their namespace: `prims.sum`."""

    def register(lowering: Lowering) -> Lowering:
        LOWERINGS.update(dict.fromkeys(names.split(), lowering))
        VIEWS.update(names.split() if is_view else ())
        return lowering

    return register


def axis_of(node: Node, dim: int) -> int:
    return dim % max(len(node.shape), 1)
