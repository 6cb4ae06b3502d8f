"""Sizes at which a problem can be judged in seconds."""

import math
from typing import Any

import torch
from torch.utils._pytree import tree_leaves
from torch.utils.flop_counter import FlopCounterMode

from ._problem import load_problem
from ._source import Sizes, Source

# A smaller number is more likely a window, a stride or an axis than a size.
_SMALLEST_TO_SHRINK = 16
# No size goes below one of these while another can still be halved above it.
_FLOORS = (64, 16, 4)
_OPERATIONS_PER_ELEMENT = 256


def _cost(problem: dict[str, Any]) -> float:
    """Measures the size in elements, without allocating anything."""
    with torch.device("meta"), torch.no_grad():
        model = problem["Model"](*problem["get_init_inputs"]())
        inputs = problem["get_inputs"]()
        with FlopCounterMode(display=False) as counter:
            outputs = model(*inputs)
    tensors = tree_leaves([inputs, outputs, list(model.parameters())])
    elements = sum(tensor.numel() for tensor in tensors if isinstance(tensor, torch.Tensor))
    return float(elements + counter.get_total_flops() / _OPERATIONS_PER_ELEMENT)


def _cost_if_it_runs(source: Source, sizes: Sizes) -> float:
    try:
        return _cost(load_problem(source, sizes))
    except (RuntimeError, ValueError, AssertionError, IndexError):
        # A window no longer fits, or a group no longer divides.
        return math.inf


def shrunk_sizes(source: Source, most_elements: float) -> Sizes:
    """Halves each size in turn, since a solution may rely on its factors. Equal sizes stay equal,
    different ones different, and odd ones odd."""
    sizes = {
        number: number
        for number in sorted(source.numbers(), reverse=True)
        if number >= _SMALLEST_TO_SHRINK
    }
    cost = _cost(load_problem(source, {}))
    for floor in _FLOORS:
        before = math.inf
        while cost < before:
            before = cost
            for original in reversed(sizes):
                half = sizes[original] // 2 | sizes[original] % 2
                if cost <= most_elements or half < floor or half in sizes.values():
                    continue
                if (smaller := _cost_if_it_runs(source, sizes | {original: half})) < cost:
                    sizes[original], cost = half, smaller
    return {original: size for original, size in sizes.items() if size != original}
