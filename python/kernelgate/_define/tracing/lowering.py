"""The table from PyTorch's operators to primitives. The `lower_` modules fill it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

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
        if dtype.is_floating_point:
            return stored(self.builder.constant(value), name_of(dtype))
        if not isinstance(value, float | int):
            return self.builder.constant(value)
        if dtype == torch.bool:
            return self.builder.constant(int(value != 0))
        lowest = torch.iinfo(dtype).min
        return self.builder.constant((int(value) - lowest) % 256**dtype.itemsize + lowest)

    def bound(self, value: Any) -> Node:
        """The same for a clamp, whose bound does not wrap around an integer type."""
        is_whole = isinstance(value, int) and not self.dtype.is_floating_point
        return self.builder.constant(value) if is_whole else self.operand(value)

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
