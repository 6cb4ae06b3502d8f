"""Lines the model's calls up with the reference's, by running that from the top down.

A child is judged by itself if it gets and gives the same kinds of tensor in both models. Otherwise
the two divide the work differently, and it counts as its parent's own code.
"""

import contextvars
import enum
from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any

from torch.overrides import TorchFunctionMode

from .._define.tracing.places import cause_of
from .._define.tracing.recorder import tensors_in
from .calls import ARGUMENTS, BUFFERS, Call, Frame
from .fitting import Fitter, are_far_apart
from .matching import ResultMatcher, match_arguments
from .modules import Convention, buffers_of, plain_path
from .plans import Plan, Turn
from .running import Reference
from .store import Slot, Store
from .trees import Path, leaves_of


class _ParameterWatcher(TorchFunctionMode):  # type: ignore[misc]
    """Tells the innermost run of each tensor that it computes with."""

    def __init__(self) -> None:
        super().__init__()
        self.readers: list[set[int]] = []

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **(kwargs or {}))
        if tensors_in(result):
            self.readers[-1].update(map(id, tensors_in((args, kwargs))))
        return result


class _Merged(enum.Enum):
    """Which of a parent's children count as its own code."""

    # Those whose arguments or results differ in form from the reference's.
    UNLIKE = enum.auto()
    # Also those whose arguments are far from the reference's.
    FAR = enum.auto()
    ALL = enum.auto()


class Planner:
    def __init__(self, reference: Reference, store: Store) -> None:
        self.reference = reference
        self.fitter = Fitter(store)
        self._watcher = _ParameterWatcher()

    def plan_of_root(self, call: Call) -> Plan:
        plan = Plan(call, self.reference.model, call.convention, dict(call.before))
        return self._from_outside(lambda: self.completed(plan))

    def as_a_whole(self, plan: Plan) -> Plan:
        """The same call, with all that it calls as its own code."""
        return self._from_outside(lambda: _Attempt(self, plan, _Merged.ALL).plan)

    def _from_outside(self, make: Callable[[], Plan]) -> Plan:
        self._watcher.readers = [set()]
        with self._watcher:
            return make()

    def completed(self, outline: Plan) -> Plan:
        """Takes a plan that has only what its parent knows.

        A parent may give a child the same rows in another order, or times a factor that it takes
        out again. Its results then agree though the child's arguments do not.
        """
        first = _Attempt(self, outline, _Merged.UNLIKE)
        if not first.has_far_child:
            return first.plan
        second = _Attempt(self, outline, _Merged.FAR)
        is_sound = second.plan.results and not (second.is_far or second.plan.obstacle)
        return second.plan if is_sound else first.plan

    def watched(self, run: Callable[[], Frame]) -> tuple[Frame, set[int]]:
        """Also gives the ids of the tensors that it has computed with."""
        read: set[int] = set()
        self._watcher.readers.append(read)
        try:
            return run(), read
        finally:
            self._watcher.readers.pop()


class _Attempt:
    """One run of a module of the reference."""

    def __init__(self, planner: Planner, outline: Plan, merged: _Merged) -> None:
        self._planner = planner
        call, module = outline.call, outline.module
        before = {ARGUMENTS: outline.before[ARGUMENTS], BUFFERS: self._buffers(call, module)}
        self.plan = Plan(call, module, outline.convention, before, passed=outline.passed)
        self.has_far_child = False
        self.is_far = False
        self._tensors: dict[Slot, Any] = {}
        self._merged = merged
        self._unavailable: set[Call] = set()
        self._candidates: defaultdict[Any, deque[Call]] = defaultdict(deque)
        for inner in call.descendants():
            self._candidates[planner.reference.namesake_of(inner)].append(inner)
        self._run()

    def _buffers(self, call: Call, module: Any) -> dict[str, Slot]:
        """The model's may have been updated by an earlier call."""
        recorded = call.before[BUFFERS]
        return {
            name: self._planner.fitter.fitted(recorded.get(name), buffer)
            or self._planner.fitter.constant(buffer)
            for name, buffer in buffers_of(module).items()
        }

    def _load(self, source: Plan, path: Path, slot: Slot) -> Any:
        if slot not in self._tensors:
            self.plan.inputs[slot] = source, path
            self._tensors[slot] = slot.values.load().to(self._planner.reference.device)
        return self._tensors[slot]

    def _run(self) -> None:
        plan, planner = self.plan, self._planner
        try:
            after, read = planner.watched(
                lambda: planner.reference.run(plan, self._load, self._find_child, {})
            )
        except Exception as error:
            plan.obstacle = f"on these inputs the reference cannot run: {cause_of(error)}"
            plan.after = plan.call.after
            return
        plan.parameters = {
            plain_path(path): parameter
            for path, parameter in plan.module.named_parameters()
            if id(parameter) in read
        }
        ResultMatcher(planner.fitter, plan, self._tensors).match(after)
        leaves = leaves_of(after)
        self.is_far = any(are_far_apart(slot, leaves[path]) for path, slot in plan.results.items())

    def _find_child(
        self, turn: Turn, convention: Convention, arguments: dict[str, Any]
    ) -> Plan | None:
        candidates = self._candidates[turn[0]]
        while candidates and candidates[0] in self._unavailable:
            candidates.popleft()
        call = candidates.popleft() if candidates else None
        if call is None or call.is_entangled or self._merged is _Merged.ALL:
            return None
        child = Plan(call, turn[0], convention, {})
        if not match_arguments(self._planner.fitter, child, arguments):
            return None
        leaves = leaves_of({ARGUMENTS: arguments})
        is_far = any(are_far_apart(slot, leaves[path]) for path, slot in child.passed.items())
        if is_far and self._merged is _Merged.FAR:
            return None
        # The parent may be collecting its children's results in a context variable.
        child = contextvars.Context().run(self._planner.completed, child)
        if not child.after:
            return None
        self.has_far_child |= is_far
        self._unavailable.update(call.lineage(), call.descendants())
        self.plan.children[turn] = child
        return child
