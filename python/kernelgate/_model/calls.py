"""The record of one call of a module."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from .modules import Convention
from .store import Stored

# A *frame* is a dict that has these, with slots in place of their tensors once it is recorded.
ARGUMENTS, BUFFERS, RETURNED = "arguments", "buffers", "returned"
Frame = dict[str, Any]


@dataclass(eq=False)
class Call:
    path: str
    # Which call of its module it is, from 1.
    number: int
    module: Any
    parent: "Call | None"
    convention: Convention
    is_compiled: bool
    before: Frame = field(default_factory=dict)
    after: Frame = field(default_factory=dict)
    children: list["Call"] = field(default_factory=list)
    # By the id of a parameter, what each step of the call's own code added to its gradient.
    gradients: dict[int, list[Stored]] = field(default_factory=dict)
    # Whether a gradient passes into or out of it other than through its arguments and results.
    is_entangled: bool = False

    @property
    def id(self) -> str:
        return self.path + (f"#{self.number}" if self.number > 1 else "")

    @property
    def is_checkpoint(self) -> bool:
        """Its path is then that of the compiled layer which it follows."""
        return self.module is None

    def descendants(self) -> Iterator["Call"]:
        for child in self.children:
            yield child
            yield from child.descendants()

    def lineage(self) -> list["Call"]:
        """It and the calls that it was made in, from the innermost."""
        return [self, *(self.parent.lineage() if self.parent else ())]
