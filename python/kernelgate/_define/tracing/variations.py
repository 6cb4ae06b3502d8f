"""Which other values an integer or bool input may have in a sweep.

With its own values alone, a kernel could ignore an index that is `arange` or a mask that is all
true, and would never meet an empty segment. Integers may obey rules that the graph does not show,
so those of no known kind stay.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import torch

from ..interface import Interface
from .graph import IndexUse, Node, in_order


def _inputs_behind(node: Node) -> set[str]:
    """Those that its value is computed from. An arg-max is in range whatever they hold."""
    nodes = in_order([node], lambda step: () if step.primitive == "argmax" else step.operands)
    names = {step.source for step in nodes if step.primitive == "input"}
    return names.union(*(node.builder.inputs_of_tables.get(step, ()) for step in nodes))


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


def _variation_of(name: str, example: Any, uses: Sequence[IndexUse]) -> dict[str, Any] | None:
    """`uses` are the indices that come from it."""
    values = torch.atleast_1d(example.cpu().long())
    if not uses:
        return _of_other_integers(values)
    if example.dtype == torch.bool or any(name not in _inputs_copied_to(use.index) for use in uses):
        return None  # An index that is computed from it could leave its range.
    return _of_an_index(values, uses, min(torch.iinfo(example.dtype).max, 2**40))


def _segment_role(name: str, values: Any, extents: Collection[int], is_read: bool) -> str | None:
    """`extents` are the lengths of all the inputs' axes."""
    if values.dim() != 1 or len(values) < 2 or values.min() < 0:
        return None
    steps = values.diff()
    if (steps >= 0).all() and (steps != 1).any() and int(values[-1]) in extents:
        return "offsets"
    if is_read and int(values.sum()) in extents and values.max() > 1:
        return "counts"
    return "lengths" if re.search("len", name) and values.min() > 0 else None


def _sizes_of_segments(values: Any, role: str) -> Any:
    if role != "offsets":
        return values
    return values.diff() if values[0] == 0 else values.diff(prepend=values.new_zeros(1))


def _are_bound_together(sizes: Mapping[str, Any], roles: Mapping[str, str]) -> bool:
    """Whether each of some lengths covers another input's segment, as keys cover their queries."""
    return any(
        sizes[a].shape == sizes[b].shape and (sizes[a] >= sizes[b]).all()
        for a in sizes
        for b in sizes
        if roles[a] == "lengths" and roles[b] != "lengths"
    )


def _index_role(values: Any, uses: Sequence[IndexUse], is_read: bool, writes: bool) -> str | None:
    """Indices may repeat if they only choose what is read, or if they already do."""
    if values.dim() == 0 or values.max() <= 1:
        return None
    is_written_to = any(use.overwrites for use in uses)
    valid = values[values >= 0]
    if valid.unique().numel() < valid.numel():
        may_repeat = not (writes and (is_read or is_written_to))
    else:
        may_repeat = bool(uses) and not is_read and not is_written_to
    if not may_repeat:
        return None
    if values.dim() == 1 or not _distinct_run(values):
        return "indices"
    return "index_rows" if len(valid) == values.numel() else None


def integer_facts(
    interface: Interface,
    tensors: Mapping[str, Any],
    uses: Sequence[IndexUse],
    changed: Collection[str],
    read: Collection[str] | None = None,
) -> dict[str, dict[str, Any]]:
    """For each integer input, its `varied` and `role` as a definition file has them.

    `tensors` has the ordinary values of those that have any, and `uses` all the indices in the
    graph. If it was traced on those values, `read` names the inputs that Python has read.
    """
    known = {name: tensor.cpu() for name, tensor in tensors.items() if tensor is not None}
    extents = {size for tensor in known.values() for size in tensor.shape}
    behind = [(use, _inputs_behind(use.index)) for use in uses]
    facts: dict[str, dict[str, Any]] = {}
    segments = {}
    for spec in interface.inputs:
        name, tensor = spec.name, known.get(spec.name)
        its_uses = [use for use, names in behind if name in names]
        if spec.example is None and spec.drawn_shape is None:
            is_index = spec.given.range is not None and spec.dtype in ("i32", "i64")
            facts[name] = {"role": "indices"} if is_index and spec.axes else {}
        if name in facts or tensor is None or tensor.is_floating_point() or tensor.numel() == 0:
            continue
        varied = _variation_of(name, tensor, its_uses) if read is None else None
        facts[name] = {"varied": varied}
        # Narrower integers are packed data. A graph stops at an index that is out of range.
        if tensor.dtype not in (torch.int32, torch.int64) or (
            read is None and its_uses and not varied
        ):
            continue
        values, is_read = tensor.long(), name in (read or ())
        is_scattered_to = not is_read and any(use.overwrites for use in its_uses)
        if not is_scattered_to and (role := _segment_role(name, values, extents, is_read)):
            segments[name] = role
        elif "len" not in name:
            facts[name]["role"] = _index_role(values, its_uses, is_read, bool(changed))
    sizes = {name: _sizes_of_segments(known[name].long(), role) for name, role in segments.items()}
    # A kernel may size its grid by such an argument, which a merged segment would pass.
    names = [*interface.arguments, *(spec.name for spec in interface.attributes)]
    is_capped = any(re.search("max.*(len|seq)", name) for name in names)
    if not _are_bound_together(sizes, segments):
        for name, role in segments.items():
            facts[name]["role"] = role if role == "lengths" or not is_capped else None
    return facts
