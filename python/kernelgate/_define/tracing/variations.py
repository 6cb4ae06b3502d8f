"""Which other values an integer or bool example may have in a sweep.

With its own values alone, a kernel could ignore an index that is `arange` or a mask that is all
true. Other integers, such as offsets, may obey rules that the graph does not show, and stay.
"""

from collections.abc import Sequence
from typing import Any

import torch

from .graph import IndexUse, Node, in_order


def _inputs_behind(node: Node) -> set[str]:
    """Those that its value is computed from. An arg-max is in range whatever they hold."""
    nodes = in_order([node], lambda step: () if step.primitive == "argmax" else step.operands)
    return {step.source for step in nodes if step.primitive == "input"}


def _inputs_copied_to(node: Node) -> set[str]:
    names = set()
    for origin in node.origins():
        if origin.primitive == "input":
            names.add(origin.source)
        elif origin.primitive == "cast":
            names |= _inputs_copied_to(origin.operands[0])
    return names


def _distinct_run(example: Any) -> int:
    """How many elements in a row all differ: all of them, each row's, or 0."""
    for rows in (example.reshape(1, -1), example.reshape(-1, example.shape[-1])):
        if (rows.sort().values.diff() != 0).all():
            return int(rows.shape[-1])
    return 0


def _of_an_index(example: Any, uses: Sequence[IndexUse], largest: int) -> dict[str, Any]:
    # A length that is swept has no fixed end, but the example must fit it.
    lengths = [use.length if use.is_fixed else int(example.max()) + 1 for use in uses]
    high = max(min(*lengths, largest + 1), 1)
    steps = example.diff()
    return {
        "low": 0,
        "high": high,
        # Of two values that are written to one place, either may stay.
        "distinct": min(_distinct_run(example), high) if any(use.overwrites for use in uses) else 0,
        # Segment ids.
        "sorted": bool((steps >= 0).all() and (steps == 0).any() and (steps > 0).any()),
    }


def _of_other_integers(example: Any) -> dict[str, Any] | None:
    low, high = int(example.min()), int(example.max())
    if low < 0:
        return None
    if high <= 1:  # A mask.
        return {"low": 0, "high": 2}
    if low == high:  # Lengths that are all full.
        return {"low": 1, "high": high + 1}
    are_positions = (example.diff() == 1).all()
    return {"low": low, "high": high + 1, "sorted": True} if are_positions else None


def variation_of(name: str, example: Any, uses: Sequence[IndexUse]) -> dict[str, Any] | None:
    """As a definition file has it. `uses` are all the indices in the graph."""
    if example is None or example.is_floating_point() or example.numel() == 0:
        return None
    its_uses = [use for use in uses if name in _inputs_behind(use.index)]
    values = torch.atleast_1d(example.cpu().long())
    if not its_uses:
        return _of_other_integers(values)
    if example.dtype == torch.bool or any(
        name not in _inputs_copied_to(use.index) for use in its_uses
    ):
        return None  # An index that is computed from it could leave its range.
    return _of_an_index(values, its_uses, min(torch.iinfo(example.dtype).max, 2**40))
