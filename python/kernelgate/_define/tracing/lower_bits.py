"""Reads the bits of one type as another."""

import dataclasses
from typing import Any

from ..._core import Error
from .graph import NeedsValues, Node
from .rounding import holds_floats, name_of


def _wrapped(bits: Node, size: int, is_signed: bool = False) -> Node:
    return bits.apply("cast", dtype=f"{'i' if is_signed else 'u'}{8 * size}")


def _rounded_only_by_its_bits(origin: Node) -> Node:
    """Adding a large constant is how such code rounds, and every kernel's sum has the same bits.

    An integer node adds no error of its own, and `bits` then makes the one rounding.
    """
    is_sum = origin.primitive == "add" and origin.dtype == "f32"
    return dataclasses.replace(origin, dtype="i64") if is_sum else origin


def _split(bits: Node, parts: int, size: int) -> Node:
    """Each element becomes a row of its parts, the least significant first."""
    column = bits.reshape((*bits.shape, 1))
    shifted = [
        column.apply("divide", 256 ** (size * part), dtype="i64").apply("floor", dtype="i64")
        for part in range(parts)
    ]
    return shifted[0].then(
        "concat", (*bits.shape, parts), *shifted[1:], parameters=[len(bits.shape)]
    )


def _joined(bits: Node, shape: tuple[Any, ...], parts: int, size: int) -> Node:
    rows = _wrapped(bits, size).reshape((*shape, parts))
    total = rows.slice(len(shape), 0, 1)
    for part in range(1, parts):
        term = rows.slice(len(shape), part, 1).apply("multiply", 256 ** (size * part), dtype="i64")
        total = total.apply("add", term, dtype="i64")
    return total


def reinterpreted(node: Node, source: Any, target: Any, shape: tuple[Any, ...]) -> Node:
    if max(source.itemsize, target.itemsize) == 8:
        if not holds_floats(source):
            raise NeedsValues
        raise Error("a graph holds bit patterns of up to 32 bits; view it as a narrower type")
    bits = node
    if holds_floats(source):
        bits = node.with_origins(_rounded_only_by_its_bits).apply("bits", dtype=name_of(source))
        # A node's type tells a cast whether it wraps.
        bits = bits.apply("floor", dtype="i64")
    if source.itemsize > target.itemsize:
        bits = _split(bits, source.itemsize // target.itemsize, target.itemsize)
    elif source.itemsize < target.itemsize:
        bits = _joined(bits, shape, target.itemsize // source.itemsize, source.itemsize)
    bits = bits.reshape(shape)
    if holds_floats(target):
        return bits.apply("from_bits", dtype=name_of(target))
    return _wrapped(bits, target.itemsize, name_of(target).startswith("i"))
