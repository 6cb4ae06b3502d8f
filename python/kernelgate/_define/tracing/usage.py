"""Which elements of its inputs a graph's outputs depend on."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from .graph import Node, in_order

# Gives some nodes' values, and how far a sound kernel's may lie from them.
EvaluateAll = Callable[[Sequence[Node]], list[tuple[Any, Any]]]

_ALONG_ROWS = ("sum", "product", "max", "argmax")
_WITHIN_ROWS = ("running_sum", "running_product", "running_max", "sort_by", "unsort_by")
_INDEXED = ("gather", "scatter")
# Without one of these, a graph uses every element.
SELECTIONS = ("slice", "windows", *_INDEXED)


def _all_of(node: Node) -> Any:
    return torch.ones(node.shape, dtype=torch.bool)


def _marked(node: Node, positions: Any, used: Any) -> Any:
    """Along the last axis."""
    counts = torch.zeros(node.shape, dtype=torch.int32)
    return counts.scatter_add_(-1, positions, used.to(torch.int32)) > 0


def _before_broadcast(used: Any, shape: Sequence[int]) -> Any:
    lead = used.dim() - len(shape)
    spread = [at for at in range(used.dim()) if at < lead or shape[at - lead] != used.shape[at]]
    return (used.any(spread, keepdim=True) if spread else used).reshape(shape)


def _of_operands(node: Node, used: Any, index: Any) -> Iterator[Any]:
    """What the used elements of a node use of each operand. `index` is None unless it is sure."""
    first, name = node.operands[0], node.primitive
    if name == "reshape":
        yield used.reshape(first.shape)
    elif name == "permute":
        yield used.permute([node.parameters.index(axis) for axis in range(used.dim())])
    elif name == "concat":
        axis = node.parameters[0]
        yield from used.split([part.shape[axis] for part in node.operands], axis)
    elif name == "slice":
        axis, start, count, step = node.parameters
        positions = start + step * torch.arange(count)
        yield torch.zeros(first.shape, dtype=torch.bool).index_copy_(axis, positions, used)
    elif name == "windows":
        positions = torch.arange(_all_of(first).numel()).view(first.shape).unfold(*node.parameters)
        yield _marked(first.flatten(), positions.flatten(), used.flatten()).view(first.shape)
    elif name == "matmul":
        yield used.any(-1, keepdim=True).expand(first.shape)
        yield used.any(-2, keepdim=True).expand(node.operands[1].shape)
    elif name == "gather" and index is not None:
        yield from (_marked(first, index, used), used)
    elif name == "scatter" and index is not None:
        is_written = _marked(first, index, _all_of(node.operands[1]))
        yield from (used & ~is_written, _all_of(node.operands[1]), used.gather(-1, index))
    elif name in (*_ALONG_ROWS, *_WITHIN_ROWS, *_INDEXED, "scatter_add"):
        rows = used[..., None] if name in _ALONG_ROWS else used.any(-1, keepdim=True)
        yield from (rows.expand(operand.shape) for operand in node.operands)
    else:
        yield from (_before_broadcast(used, operand.shape) for operand in node.operands)


def used_elements(outputs: Sequence[Node], evaluate: EvaluateAll) -> dict[str, Any]:
    """A mask for each input that the outputs read at all."""
    nodes = in_order(outputs)
    reads_input: set[Node] = set()
    for node in nodes:
        if node.primitive == "input" or not reads_input.isdisjoint(node.operands):
            reads_input.add(node)
    indexed = [node for node in nodes if node.primitive in _INDEXED and node in reads_input]
    found = evaluate([node.operands[1] for node in indexed]) if indexed else []
    indices = {
        node: values.long()
        for node, (values, reach) in zip(indexed, found, strict=True)
        if not reach.any()
    }
    masks = {node: _all_of(node) for node in outputs}
    # An input may have several nodes.
    inputs = {node.source: node for node in outputs if node.primitive == "input"}
    for node in reversed(nodes):
        if node.operands and node in masks and node in reads_input:
            uses = _of_operands(node, masks.pop(node), indices.get(node))
            for operand, used in zip(node.operands, uses, strict=True):
                if operand.primitive == "input":
                    operand = inputs.setdefault(operand.source, operand)
                masks[operand] = masks[operand] | used if operand in masks else used
    return {node.source: used for node, used in masks.items() if node.primitive == "input"}
