"""How a definition's inputs and dimensions are written."""

import ast
import itertools
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from .._core import Error

# The types that a sweep may give T.
FLOATS = ("f32", "f16", "bf16", "f64", "e4m3", "e5m2")

_OPERATORS: dict[type, tuple[str, Callable[[Any, Any], Any]]] = {
    ast.Add: ("+", operator.add),
    ast.Sub: ("-", operator.sub),
    ast.Mult: ("*", operator.mul),
    ast.FloorDiv: ("//", operator.floordiv),
}


def is_float(dtype: str | None) -> bool:
    return dtype in (*FLOATS, "e4m3fnuz", "e5m2fnuz", "e8m0")


def members_of(parameter: str, value: Any) -> dict[str, Any]:
    """A tuple or a list of tensors is several inputs: `kv_0`, `kv_1`."""
    is_several = isinstance(value, tuple | list) and any(
        isinstance(member, str | Input) or getattr(member, "shape", ()) for member in value
    )
    if not is_several:
        return {parameter: value}
    return {f"{parameter}_{place}": member for place, member in enumerate(value)}


@dataclass(frozen=True)
class Input:
    """An input that has a fixed type or a range, or is optional.

    `dtype` fixes its type. Its values lie in `range`, without the upper end, or are among `also`;
    either end may be a text such as "V". If it is `optional`, some cases pass None for it.
    """

    dimensions: str
    _: KW_ONLY
    dtype: object = None
    range: tuple[float | str, float | str] | None = None
    also: Sequence[int] = ()
    optional: bool = False


class Extent:
    """The size of an axis, such as `2*D`."""

    def __init__(self, text: str) -> None:
        self.names: list[str] = []
        try:
            self._tree = ast.parse(text, mode="eval").body
            self.postfix = self._postfix(self._tree)
        except (SyntaxError, KeyError):
            raise Error(
                f"{text!r} is not a size; write names and whole numbers, with + - * or // and no"
                ' spaces, as in "B S 2*D"'
            ) from None

    def _postfix(self, tree: ast.expr) -> str:
        match tree:
            case ast.Name(name) if name.lower() not in ("min", "max", "inf", "infinity", "nan"):
                self.names.append(name)
                return name
            case ast.Constant(int(number)):
                return str(number)
            case ast.UnaryOp(ast.USub(), operand):
                return f"0 {self._postfix(operand)} -"
            case ast.BinOp(left, kind, right):
                return f"{self._postfix(left)} {self._postfix(right)} {_OPERATORS[type(kind)][0]}"
        raise KeyError

    def at(self, sizes: Mapping[str, Any]) -> Any:
        stack: list[Any] = []
        for word in self.postfix.split():
            if applied := [apply for symbol, apply in _OPERATORS.values() if symbol == word]:
                right = stack.pop()
                stack[-1] = applied[0](stack[-1], right)
            else:
                stack.append(sizes[word] if word in sizes else int(word))
        return stack[0]


@dataclass
class InputSpec:
    name: str
    axes: list[Extent]
    # None stands for T, the type that the sweep varies.
    dtype: str | None = None
    given: Input = Input("")
    example: Any = None
    # If a function draws it, the shape that it had at first.
    drawn_shape: tuple[int, ...] | None = None
    # The reference's parameter, and its place in that if it is a tuple of tensors.
    parameter: str = ""
    member: int | None = None
    # The Python type that it is passed as, if it is a number or a list of them.
    plain: type | None = None

    def __post_init__(self) -> None:
        self.parameter = self.parameter or self.name

    @property
    def has_own_type(self) -> bool:
        """Whether its type is only that of the user's tensor, which `dtype=` may change."""
        return self.plain is None and (self.example is not None or self.drawn_shape is not None)

    def passed(self, tensor: Any) -> Any:
        """The input as the reference and its kernels take it."""
        if self.plain is None:
            return tensor
        return self.plain(tensor.tolist())

    def shape(self, sizes: Mapping[str, Any]) -> list[Any]:
        return [axis.at(sizes) for axis in self.axes]

    def record(self) -> dict[str, Any]:
        bounds = [
            Extent(end).postfix if isinstance(end, str) else repr(end)
            for end in self.given.range or ()
        ]
        return {
            "name": self.name,
            "axes": [axis.postfix for axis in self.axes],
            "dtype": self.dtype,
            "range": dict(zip(("low", "high"), bounds, strict=True)) if bounds else None,
            "also": [str(value) for value in self.given.also],
            "optional": self.given.optional,
            "plain": self.plain is not None,
        }


@dataclass
class Dimension:
    name: str
    least: int = 1
    multiple_of: int = 1
    # If this is not empty, the dimension takes only these sizes.
    sizes: Sequence[int] = ()

    def rounded_up(self, size: int) -> int:
        if self.sizes:
            return next((allowed for allowed in self.sizes if allowed >= size), self.sizes[-1])
        return math.ceil(max(size, self.least) / self.multiple_of) * self.multiple_of


def sizes_from(dimensions: Sequence[Dimension], first: int, step: int = 1) -> dict[str, int]:
    """Gives each dimension a different size, so that nothing confuses two of them."""
    return {dim.name: dim.rounded_up(first + step * place) for place, dim in enumerate(dimensions)}


def dimension(name: str, given: object) -> Dimension:
    """`given` is one size, several, a predicate, or None for any."""
    if given is None:
        return Dimension(name)
    if callable(given):
        return _admitted_by(name, given)
    sizes: list[Any] = list(given) if isinstance(given, Sequence) else [given]
    if not sizes or not all(isinstance(size, int) and 0 < size < 2**40 for size in sizes):
        raise Error(
            f"dims[{name!r}] takes a size from 1 up, a list of them, or a predicate, not {given!r}"
        )
    return Dimension(name, sizes=sorted(set(sizes)))


def _admitted_by(name: str, predicate: Callable[[int], object]) -> Dimension:
    largest = 2**17
    sizes = [size for size in range(1, largest + 1) if predicate(size)]
    if not sizes:
        raise Error(f"dims[{name!r}] admits no size up to {largest}")
    steps = {later - earlier for earlier, later in itertools.pairwise(sizes)}
    step = min(steps, default=largest)
    if len(steps) == 1 and sizes[0] % step == 0 and sizes[-1] + step > largest:
        return Dimension(name, sizes[0], step)
    return Dimension(name, sizes=sizes)
