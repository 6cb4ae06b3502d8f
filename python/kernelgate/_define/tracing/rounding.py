"""Where a graph rounds. A `cast` is one that the reference asks for, and both levels allow it.

A `store` is one that PyTorch makes by itself, which only `standard` allows.
"""

import functools
from typing import Any

import ml_dtypes
import numpy as np
import torch

from ..._core import Error, short_name
from .graph import Node, copied_operands

SIXTEEN_BITS = ("f16", "bf16")
FP8 = ("e4m3", "e5m2", "e4m3fnuz", "e5m2fnuz")
_LARGEST_E4M3 = 448
# Older versions of PyTorch give NaN.
_E4M3_SATURATES = bool(torch.tensor(1e6).to(torch.float8_e4m3fn).float() == _LARGEST_E4M3)


@functools.cache
def name_of(dtype: Any) -> str:
    try:
        return short_name(str(dtype).removeprefix("torch."))
    except Error:
        raise Error(f"a definition cannot hold the type {dtype}") from None


def holds_floats(dtype: Any) -> bool:
    """A pair of e2m1 numbers is only a byte, since PyTorch computes nothing with one."""
    return bool(dtype.is_floating_point and dtype != torch.float4_e2m1fn_x2)


def compute_type(dtype: Any) -> str:
    if not holds_floats(dtype):
        return "i64"
    return "f64" if dtype == torch.float64 else "f32"


def _holds(wide: Any, narrow: Any) -> bool:
    if narrow in (wide, torch.bool):
        return True
    if wide == torch.bool or wide.is_floating_point != narrow.is_floating_point:
        return False
    if narrow == torch.float8_e8m0fnu and wide == torch.float16:
        return False
    return bool(wide.itemsize > narrow.itemsize and (wide.is_signed or not narrow.is_signed))


def holds_number(dtype: Any, value: float) -> bool:
    """False only for a 16-bit type that would round it."""
    if dtype not in (torch.float16, torch.bfloat16):
        return True
    with np.errstate(over="ignore"):
        return float((np.float16 if dtype == torch.float16 else ml_dtypes.bfloat16)(value)) == value


def _held_types(node: Node, of_copied: list[set[str]]) -> set[str]:
    if of_copied:
        return set().union(*of_copied)
    return {node.dtype if node.primitive in ("input", "table", "cast", "store") else "unknown"}


def is_held_in(node: Node, dtypes: tuple[str, ...]) -> bool:
    """Whether its values are known to have one of these types."""
    return node.derive(copied_operands, _held_types).issubset(dtypes)


def stored(node: Node, dtype: str) -> Node:
    """A result of arithmetic, as PyTorch leaves it in a tensor of this type."""
    if dtype in SIXTEEN_BITS:
        return node if is_held_in(node, (dtype, *FP8)) else node.apply("store", dtype=dtype)
    return node if dtype in ("f32", "f64", "i64") else node.apply("cast", dtype=dtype)


def converted(node: Node, source: Any, target: Any, is_explicit: bool = False) -> Node:
    if _holds(target, source):
        return node
    if target == torch.bool:
        return ~~node
    name = name_of(target)
    if name in SIXTEEN_BITS and (not is_explicit or is_held_in(node, (name,))):
        return stored(node, name)
    if name == "e4m3" and _E4M3_SATURATES:
        node = -(-node.apply("maximum", -_LARGEST_E4M3)).apply("maximum", -_LARGEST_E4M3)
    return node.apply("cast", dtype=name)


def unrounded(node: Node, dtype: str) -> Node:
    """An output before its last rounding, which the judge allows for by itself."""

    def strip(origin: Node) -> Node:
        is_last = origin.primitive in ("cast", "store") and origin.dtype == dtype
        return origin.operands[0] if is_last else origin

    return node.with_origins(strip) if dtype in (*SIXTEEN_BITS, "f32") else node
