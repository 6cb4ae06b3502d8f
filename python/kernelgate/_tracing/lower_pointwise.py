"""Arithmetic, comparisons, conversions and new tensors."""

import math
from collections.abc import Callable
from typing import Any

import torch

from .._core import Error
from .graph import Node
from .lowering import Call, Value, lowers
from .rounding import compute_type, converted


def _minimum(a: Node, b: Node) -> Node:
    return -(-a).apply("maximum", -b)


def _truncated(x: Node) -> Node:
    return x.apply("less", 0).where(-(-x).apply("floor"), x.apply("floor"))


def _sinh(x: Node) -> Node:
    return (x.apply("expm1") - (-x).apply("expm1")) * 0.5


def _asinh(x: Node) -> Node:
    size = (x.apply("abs") + x * x / ((x * x + 1).apply("sqrt") + 1)).apply("log1p")
    return x.apply("less", 0).where(-size, size)


def _sign(x: Node) -> Node:
    return (-x).apply("less", 0).apply("subtract", x.apply("less", 0), dtype="i64")


def _primitive(name: str) -> Callable[..., Node]:
    return lambda x, *others: x.apply(name, *others)


_FUNCTIONS = "exp expm1 log log1p sqrt rsqrt tanh sigmoid erf erfc sin cos tan asin acos atan"
_ROUNDED: dict[str, Callable[..., Node]] = {
    **{name: _primitive(name) for name in _FUNCTIONS.split()},
    "reciprocal": lambda x: x.builder.constant(1) / x,
    "exp2": lambda x: x.builder.constant(2).apply("power", x),
    "log2": lambda x: x.apply("log") * (1 / math.log(2)),
    "log10": lambda x: x.apply("log") * (1 / math.log(10)),
    "sinh": _sinh,
    "cosh": lambda x: (x.apply("exp") + (-x).apply("exp")) * 0.5,
    "asinh": _asinh,
    "acosh": lambda x: (x - 1 + ((x - 1) * (x + 1)).apply("sqrt")).apply("log1p"),
    "atanh": lambda x: (x.apply("log1p") - (-x).apply("log1p")) * 0.5,
    "remainder": lambda a, b: a - (a / b).apply("floor") * b,
    "fmod": lambda a, b: a - _truncated(a / b) * b,
    "floor_divide": lambda a, b: (a / b).apply("floor"),
    "bitwise_or": lambda a, b: a - a.apply("bit_and", b) + b,
    "bitwise_xor": lambda a, b: a - a.apply("bit_and", b) * 2 + b,
    "bitwise_left_shift": lambda a, b: a * a.builder.constant(2).apply("power", b).apply("nearest"),
    "bitwise_right_shift": lambda a, b: (
        a / a.builder.constant(2).apply("power", b).apply("nearest")
    ).apply("floor"),
}
_ROUNDED["__lshift__"] = _ROUNDED["bitwise_left_shift"]
_ROUNDED["__rshift__"] = _ROUNDED["bitwise_right_shift"]
# Their results need no rounding.
_EXACT: dict[str, Callable[..., Node]] = {
    **{name: _primitive(name) for name in ("abs", "floor", "maximum")},
    "neg": lambda x: -x,
    "ceil": lambda x: -(-x).apply("floor"),
    "trunc": _truncated,
    "sign": _sign,
    "sgn": _sign,
    "relu": lambda x: x.apply("maximum", 0),
    "minimum": _minimum,
    "clamp_min": _primitive("maximum"),
    "clamp_max": _minimum,
    "bitwise_and": _primitive("bit_and"),
    "logical_and": _minimum,
    "logical_or": _primitive("maximum"),
    "logical_xor": lambda a, b: ~a.apply("equal", b),
    "logical_not": lambda x: ~x,
}
_COMPARISONS: dict[str, Callable[..., Node]] = {
    "lt": _primitive("less"),
    "le": _primitive("less_equal"),
    "gt": lambda a, b: b.apply("less", a),
    "ge": lambda a, b: b.apply("less_equal", a),
    "eq": _primitive("equal"),
    "ne": lambda a, b: ~a.apply("equal", b),
    "isnan": lambda x: ~x.apply("equal", x),
    "isinf": lambda x: x.apply("abs").apply("equal", math.inf),
}


def _common_type(values: tuple[Any, ...]) -> Any:
    """PyTorch's promotion: numbers, and tensors without axes, count only for their kind."""
    tensors = [one for one in values if isinstance(one, Value)]
    is_real = any(isinstance(one, float | torch.SymFloat) for one in values)
    ranked = max(
        tensors,
        key=lambda one: (
            one.dtype.is_floating_point,
            one.dtype != torch.bool,
            bool(one.node.shape),
            one.dtype.itemsize,
        ),
    )
    return torch.float32 if is_real and not ranked.dtype.is_floating_point else ranked.dtype


def _compared(call: Call, values: tuple[Any, ...]) -> list[Node]:
    common = _common_type(values)
    call.builder.compute = compute_type(common)
    return [one.node if isinstance(one, Value) else call.operand(one, common) for one in values]


def _register(name: str, formula: Callable[..., Node]) -> None:
    @lowers(f"{name} prims.{name}" if name not in ("remainder", "fmod") else name)
    def lowering(call: Call, *values: Any) -> Node:
        if name in _COMPARISONS:
            return formula(*_compared(call, values))
        node = formula(*map(call.operand, values))
        return call.stored(node) if name in _ROUNDED else node


for _name, _formula in (_ROUNDED | _EXACT | _COMPARISONS).items():
    _register(_name, _formula)


def _factor(call: Call, value: Any) -> Node:
    """PyTorch does not round a number to 16 bits before it multiplies or divides by it."""
    return value.to(call.dtype) if isinstance(value, Value) else call.builder.constant(value)


def _scaled(call: Call, value: Any, alpha: Any) -> Node:
    is_one = isinstance(alpha, int | float) and alpha == 1
    return call.operand(value) if is_one else call.operand(value) * call.operand(alpha)


def _product_terms(node: Node) -> Any:
    """The length of the sums if it is a matrix product, perhaps rounded or scaled, or else None."""
    origin, *others = node.origins()
    if origin.primitive == "matmul" and not others:
        return origin.operands[0].shape[-1]
    is_scaled = origin.primitive == "multiply" and not origin.operands[1].shape
    is_kept = is_scaled or origin.primitive in ("store", "cast")
    return _product_terms(origin.operands[0]) if is_kept and not others else None


def _as_addend(node: Node, other: Node) -> Node:
    terms = _product_terms(other)
    return node if terms is None else node.then("addend", node.shape, parameters=[terms])


@lowers("add prims.add")
def _add(call: Call, a: Any, b: Any, alpha: Any = 1) -> Node:
    left, right = call.operand(a), _scaled(call, b, alpha)
    return call.stored(_as_addend(left, right) + _as_addend(right, left))


@lowers("sub prims.sub")
def _subtract(call: Call, a: Any, b: Any, alpha: Any = 1) -> Node:
    return call.stored(call.operand(a) - _scaled(call, b, alpha))


@lowers("rsub")
def _subtract_from(call: Call, a: Any, b: Any, alpha: Any = 1) -> Node:
    return call.stored(call.operand(b) - _scaled(call, a, alpha))


@lowers("mul prims.mul")
def _multiply(call: Call, a: Any, b: Any) -> Node:
    return call.stored(_factor(call, a) * _factor(call, b))


@lowers("div prims.div")
def _divide(call: Call, a: Any, b: Any, rounding_mode: str | None = None) -> Node:
    quotient = _factor(call, a) / _factor(call, b)
    if rounding_mode == "floor":
        return call.stored(quotient.apply("floor"))
    is_whole = rounding_mode == "trunc" or not call.dtype.is_floating_point
    return call.stored(_truncated(quotient) if is_whole else quotient)


@lowers("pow prims.pow")
def _power(call: Call, base: Any, exponent: Any) -> Node:
    x = call.operand(base)
    # As PyTorch and every kernel compute these.
    usual: dict[float, Callable[[], Node]] = {
        1: lambda: x,
        2: lambda: x * x,
        3: lambda: x * x * x,
        0.5: lambda: x.apply("sqrt"),
        -0.5: lambda: x.apply("rsqrt"),
        -1: lambda: call.builder.constant(1) / x,
        -2: lambda: call.builder.constant(1) / (x * x),
    }
    if isinstance(exponent, int | float) and exponent in usual:
        return call.stored(usual[exponent]())
    power = x.apply("power", call.operand(exponent))
    return call.stored(power if call.dtype.is_floating_point else power.apply("nearest"))


@lowers("round prims.round")
def _round(call: Call, x: Value, decimals: int = 0) -> Node:
    if decimals == 0:
        return x.node.apply("nearest")
    return call.stored((x.node * 10.0**decimals).apply("nearest") / 10.0**decimals)


@lowers("bitwise_not prims.bitwise_not")
def _complement(call: Call, x: Value) -> Node:
    return ~x.node if x.dtype == torch.bool else call.stored(-x.node - 1)


@lowers("clamp")
def _clamp(call: Call, x: Value, low: Any = None, high: Any = None) -> Node:
    node = x.to(call.dtype)
    if low is not None:
        node = node.apply("maximum", call.operand(low))
    return node if high is None else _minimum(node, call.operand(high))


@lowers("where prims.where")
def _where(call: Call, condition: Value, yes: Any, no: Any) -> Node:
    return condition.node.where(call.operand(yes), call.operand(no))


@lowers("masked_fill")
def _masked_fill(call: Call, x: Value, mask: Value, value: Any) -> Node:
    return mask.node.where(call.operand(value), x.node)


@lowers("_to_copy clone prims.clone prims.convert_element_type lift_fresh_copy")
def _convert(call: Call, x: Value, *_: Any, **__: Any) -> Node:
    return converted(x.node, x.dtype, call.dtype, call.is_explicit)


@lowers("copy")
def _copy(call: Call, _: Value, source: Any, non_blocking: bool = False) -> Node:
    if not isinstance(source, Value):
        return call.operand(source).expand(call.shape)
    return converted(source.node, source.dtype, call.dtype, call.is_explicit).expand(call.shape)


@lowers("zero zeros zeros_like new_zeros _efficientzerotensor empty empty_like new_empty")
@lowers("empty_strided new_empty_strided empty_permuted")
def _zeros(call: Call, *_: Any, **__: Any) -> Node:
    return call.builder.constant(0).expand(call.shape)


@lowers("ones ones_like new_ones")
def _ones(call: Call, *_: Any, **__: Any) -> Node:
    return call.builder.constant(1).expand(call.shape)


@lowers("full full_like new_full fill scalar_tensor")
def _full(call: Call, *arguments: Any, **_: Any) -> Node:
    return call.operand(arguments[-1]).expand(call.shape)


def _progression(call: Call, start: Any, step: Any) -> Node:
    if any(isinstance(one, Value) for one in (start, step)):
        raise Error("its size depends on the data")
    positions = call.builder.iota(call.shape)
    if any(isinstance(one, float | torch.SymFloat) and one % 1 != 0 for one in (start, step)):
        return call.stored(positions * step + start)
    whole = positions.apply("multiply", step, dtype="i64").apply("add", start, dtype="i64")
    return converted(whole, torch.int64, call.dtype)


@lowers("arange")
def _arange(call: Call, *bounds: Any, **_: Any) -> Node:
    return _progression(call, bounds[0] if len(bounds) > 1 else 0, (*bounds, 1, 1)[2])


@lowers("prims.iota")
def _iota(call: Call, _: Any, start: Any, step: Any, **__: Any) -> Node:
    return _progression(call, start, step)
