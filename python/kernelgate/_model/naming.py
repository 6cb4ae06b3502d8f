"""Names for a call's tensors, as the report shows them."""

import re
from typing import Any

from .._call.arguments import dtype_text
from .calls import RETURNED
from .plans import Plan
from .trees import Path

# The engine's limit, less a gradient's prefix and room for a number.
_LONGEST = 58


def spelled(path: Path) -> str:
    """`out`, `out1`, `logits`, `cache.layers.3.keys`."""
    keys = list(path[1:])
    if path[0] == RETURNED and (not keys or isinstance(keys[0], int)):
        keys[:1] = ["out" + "".join(map(str, keys[:1]))]
    return ".".join(map(str, keys))


def input_name(plan: Plan, source: Plan, path: Path) -> str:
    """Of a tensor in the frame of `source`, which is the plan or a child: `q_proj.out`."""
    if source is plan:
        return spelled(path)
    inner = source.call.path.removeprefix(f"{plan.call.path}.")
    if source.call.is_checkpoint:
        return f"{inner}.{'given' if path[0] == RETURNED else 'out'}"
    return f"{inner}.{spelled(path)}"


def output_name(plan: Plan, source: Plan, path: Path) -> str:
    is_state = source is plan and path[0] != RETURNED
    return input_name(plan, source, path) + "_after" * is_state


def describe_form(tensor: Any) -> str:
    return f"{dtype_text(tensor.dtype)} of shape {list(tensor.shape)}"


def identifier(text: str) -> str:
    return re.sub(r"^(?=\d)", "layer", re.sub(r"\W", "_", text, flags=re.ASCII))[-_LONGEST:]


class Names:
    """Gives out names that differ, and whose gradients' names do too."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def new(self, text: str) -> str:
        name = stem = identifier(text)
        number = 1
        while not self._taken.isdisjoint((name, f"d{name}")):
            number += 1
            name = f"{stem}_{number}"
        self._taken |= {name, f"d{name}"}
        return name
