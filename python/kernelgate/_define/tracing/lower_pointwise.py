"""Arithmetic, comparisons, conversions and new tensors."""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch

from .graph import NeedsValues, Node, are_known_equal
from .lowering import Call, Value, lowers
from .rounding import compute_type, converted, holds_number, name_of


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


def _kind_of(dtype: Any) -> int:
    return 2 if dtype.is_floating_point else int(dtype != torch.bool)


def _common_type(values: tuple[Any, ...]) -> Any:
    """PyTorch's promotion: numbers, and tensors without axes, count only for their kind."""
    tensors = [value for value in values if isinstance(value, Value)]
    numbers = [value for value in values if not isinstance(value, Value | bool)]
    ranks = (
        [tensor.dtype for tensor in tensors if tensor.node.shape],
        [tensor.dtype for tensor in tensors if not tensor.node.shape],
        [
            torch.int64 if isinstance(number, int | torch.SymInt) else torch.float32
            for number in numbers
        ],
    )
    return max(
        (functools.reduce(torch.promote_types, dtypes) for dtypes in ranks if dtypes), key=_kind_of
    )


def _compared(call: Call, values: tuple[Any, ...]) -> list[Node]:
    """The rounding to their common type decides a comparison, so both levels allow it."""
    common = _common_type(values)
    call.builder.compute = compute_type(common)

    def in_common_type(value: Any) -> Node:
        if isinstance(value, Value):
            return converted(value.node, value.dtype, common, is_explicit=True)
        if isinstance(value, float | int) and not holds_number(common, value):
            return call.builder.constant(value).apply("cast", dtype=name_of(common))
        return call.operand(value, common)

    return list(map(in_common_type, values))


def _register(name: str, formula: Callable[..., Node]) -> None:
    @lowers(f"{name} prims.{name}" if name not in ("remainder", "fmod") else name)
    def lowering(call: Call, *values: Any) -> Node:
        if name in _COMPARISONS:
            return formula(*_compared(call, values))
        node = formula(*map(call.bound if name.startswith("clamp") else call.operand, values))
        wraps = name in ("neg", "abs") and not call.dtype.is_floating_point
        return call.stored(node) if name in _ROUNDED or wraps else node


for _name, _formula in (_ROUNDED | _EXACT | _COMPARISONS).items():
    _register(_name, _formula)


def _factor(call: Call, value: Any) -> Node:
    """PyTorch does not round a number to 16 bits before it multiplies or divides by it."""
    return value.to(call.dtype) if isinstance(value, Value) else call.builder.constant(value)


def _scaled(call: Call, value: Any, alpha: Any) -> Node:
    is_one = isinstance(alpha, int | float) and alpha == 1
    return call.operand(value) if is_one else call.operand(value) * call.operand(alpha)


def _before_scaling(node: Node) -> list[Node]:
    """The operand that it holds rounded or scaled, if there is one."""
    origin = node.sole_origin()
    if origin is None:
        return []
    is_scaled = origin.primitive == "multiply" and not origin.operands[1].shape
    return [origin.operands[0]] if is_scaled or origin.primitive in ("store", "cast") else []


def _product_terms(node: Node, before_scaling: list[Any]) -> Any:
    """The length of the sums if it is a matrix product, perhaps rounded or scaled, or else None."""
    origin = node.sole_origin()
    if origin is not None and origin.primitive == "matmul":
        return origin.operands[0].shape[-1]
    return before_scaling[0] if before_scaling else None


def _as_addend(node: Node, other: Node) -> Node:
    terms = other.derive(_before_scaling, _product_terms)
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


def _is_reciprocal_of_a_maximum(node: Node) -> bool:
    if node.primitive != "divide" or node.operands[0].primitive != "constant":
        return False
    is_one = are_known_equal(node.operands[0].parameters, [1])
    return is_one and any(copy.primitive == "max" for copy in node.operands[1].copies())


@lowers("mul prims.mul")
def _multiply(call: Call, a: Any, b: Any) -> Node:
    if isinstance(a, Value) and not isinstance(b, Value) and _is_reciprocal_of_a_maximum(a.node):
        # This is how PyTorch computes a quantiser's 127 / amax, which as a quotient may be exact.
        return call.stored(_factor(call, b) / a.node.operands[1])
    return call.stored(_factor(call, a) * _factor(call, b))


@lowers("div prims.div")
def _divide(call: Call, a: Any, b: Any, rounding_mode: str | None = None) -> Node:
    if rounding_mode == "floor":
        return _floor_divide(call, a, b)
    quotient = _factor(call, a) / _factor(call, b)
    if not call.dtype.is_floating_point:
        return call.stored(_truncated(quotient))
    return _truncated(call.stored(quotient)) if rounding_mode == "trunc" else call.stored(quotient)


def _floor_divide(call: Call, dividend: Any, divisor: Any) -> Node:
    a, b = call.operand(dividend), call.operand(divisor)
    floor = (a / b).apply("floor")
    if not call.dtype.is_floating_point:
        return call.stored(floor)
    # As Python does, PyTorch takes the remainder from a, divides, and lowers a negative quotient
    # by one. It rounds each of those steps.
    is_negative = floor.apply("less", 0)
    multiple = call.stored((floor + is_negative) * b)
    whole = call.stored(call.stored(multiple / b) - is_negative).apply("nearest")
    by_infinity = (a * b).apply("less", 0).where(floor - 1, floor)
    is_infinite = b.apply("abs").apply("equal", math.inf)
    return call.stored(is_infinite.where(by_infinity, b.apply("equal", 0).where(floor, whole)))


lowers("floor_divide")(_floor_divide)


def _log_of_sum(a: Node, b: Node) -> Node:
    """As kernels merge two log-sum-exps. Any shift gives the same result."""
    largest = a.apply("maximum", b).apply("pivot")
    is_infinite = largest.apply("abs").apply("equal", math.inf)
    shift = is_infinite.where(0, largest)
    total = (a - shift).apply("exp") + (b - shift).apply("exp")
    return is_infinite.where(largest, shift + total.apply("log"))


@lowers("logaddexp")
def _log_add_exp(call: Call, a: Value, b: Value) -> Node:
    return call.stored(_log_of_sum(call.operand(a), call.operand(b)))


@lowers("logaddexp2")
def _log_add_exp2(call: Call, a: Value, b: Value) -> Node:
    natural = (call.operand(term) * math.log(2) for term in (a, b))
    return call.stored(_log_of_sum(*natural) / math.log(2))


@lowers("pow prims.pow")
def _power(call: Call, base: Any, exponent: Any) -> Node:
    x = call.operand(base)
    # As PyTorch and every kernel compute these.
    usual: dict[float, Callable[[], Node]] = {
        1: lambda: x,
        2: lambda: x * x,
        3: lambda: call.stored(x * x) * x,
        0.5: lambda: x.apply("sqrt"),
        -0.5: lambda: x.apply("rsqrt"),
        -1: lambda: call.builder.constant(1) / x,
        -2: lambda: call.builder.constant(1) / call.stored(x * x),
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
        node = node.apply("maximum", call.bound(low))
    return node if high is None else _minimum(node, call.bound(high))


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
    if any(isinstance(bound, Value) for bound in (start, step)):
        raise NeedsValues
    positions = call.builder.iota(call.shape)
    if any(isinstance(bound, float | torch.SymFloat) and bound % 1 != 0 for bound in (start, step)):
        return call.stored(positions * step + start)
    whole = positions.apply("multiply", step, dtype="i64").apply("add", start, dtype="i64")
    return converted(whole, torch.int64, call.dtype)


@lowers("arange")
def _arange(call: Call, *bounds: Any, **_: Any) -> Node:
    return _progression(call, bounds[0] if len(bounds) > 1 else 0, (*bounds, 1, 1)[2])


@lowers("prims.iota")
def _iota(call: Call, _: Any, start: Any, step: Any, **__: Any) -> Node:
    return _progression(call, start, step)
