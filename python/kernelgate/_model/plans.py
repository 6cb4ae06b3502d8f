"""How one call is judged: the reference's own code, with its children's results as given."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from .calls import Call, Frame
from .modules import Convention
from .store import Slot
from .trees import Path

# A module of the reference, and which of its calls in the code that is being run this is.
Turn = tuple[Any, int]


@dataclass(eq=False)
class Plan:
    call: Call
    # The reference's namesake, and how its parent calls it.
    module: Any
    convention: Convention
    # These have the reference's form. Where the model's tensors fit it, their slots are in it.
    before: Frame
    after: Frame = field(default_factory=dict)
    # The model's tensors to judge, by their paths in those frames. `passed` are the parent's work.
    passed: dict[Path, Slot] = field(default_factory=dict)
    results: dict[Path, Slot] = field(default_factory=dict)
    # The arguments that the reference leaves as they are, and those that it writes to in place.
    kept: set[Path] = field(default_factory=set)
    overwritten: set[Path] = field(default_factory=set)
    # Whether the model's module writes to an argument that the reference's keeps.
    is_destructive: bool = False
    # The calls whose results are given. Any other counts as this one's own code.
    children: dict[Turn, "Plan"] = field(default_factory=dict)
    # What its own code reads: each slot with the plan and the path that it comes from, and by
    # their paths the parameters.
    inputs: dict[Slot, tuple["Plan", Path]] = field(default_factory=dict)
    parameters: dict[str, Any] = field(default_factory=dict)
    unchecked: list[str] = field(default_factory=list)
    # Of the whole model, the results that only the reference returns.
    missing: list[str] = field(default_factory=list)
    # What is wrong before any value is judged, and why it cannot be judged.
    fault: str = ""
    obstacle: str = ""

    def own_calls(self) -> list[Call]:
        """Its call, and those inside it that are not judged by themselves."""
        given = {child.call for child in self.children.values()}
        calls = [self.call]
        for call in calls:
            calls += [child for child in call.children if child not in given]
        return calls

    def in_order(self) -> Iterator["Plan"]:
        """It and the plans inside it, but for checkpoints, which have no code."""
        yield self
        for child in self.children.values():
            if not child.call.is_checkpoint:
                yield from child.in_order()
