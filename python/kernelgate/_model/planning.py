"""Lines the model's calls up with the reference's, by running that from the top down.

A child is judged by itself if it gets and gives the same kinds of tensor in both models. Otherwise
the two divide the work differently, and it counts as its parent's own code.
"""

import enum
import functools
from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from .._define.tracing.places import cause_of
from .._define.tracing.recorder import tensors_in
from .calls import ARGUMENTS, BUFFERS, RETURNED, Call, Frame
from .modules import Convention, buffers_of, plain_path
from .naming import describe_form, spelled
from .plans import Plan, Turn
from .running import Reference
from .store import Slot, Store
from .trees import Path, leaves_of, mapped

# A score to which this much is added has no weight left.
_MASKED = -1e4


def _is_additive_mask(tensor: Any) -> bool:
    return tensor.is_floating_point() and bool(((tensor == 0) | (tensor <= _MASKED)).all())


def is_structural(tensor: Any) -> bool:
    """Whether it is a mask or an index, which no rounding has touched."""
    if not tensor.is_floating_point():
        return not tensor.is_complex()
    wide = tensor if tensor.itemsize > 1 else tensor.float()
    return _is_additive_mask(wide) or bool(((wide == 0) | (wide == 1)).all())


def _are_far_apart(slot: Slot, tensor: Any) -> bool:
    """So far that they cannot be roundings of one value."""
    if not slot.is_float or slot.values.is_equal_to(tensor):
        return False
    plain = tensor.detach().cpu().double()
    return bool((slot.values.load().double() - plain).norm() > plain.norm() / 4)


def _mask_the_same(slot: Slot, tensor: Any) -> bool:
    """As two masks do of which one has infinities, and the other the lowest number."""
    if not slot.is_float or tensor.itemsize == 1 or not _is_additive_mask(tensor):
        return False
    fast = slot.values.load()
    return _is_additive_mask(fast) and torch.equal(fast == 0, tensor.cpu() == 0)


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
        self.store = store
        self._watcher = _ParameterWatcher()
        self._widened = functools.cache(self._widen)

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

    def fitted(self, slot: Slot | None, tensor: Any) -> Slot | None:
        """The model's slot in the type of the reference's tensor, if that loses nothing."""
        if slot is None or slot.values.shape != tuple(tensor.shape):
            return None
        fast, plain = slot.values.dtype, tensor.dtype
        if fast == plain:
            return slot
        is_alike = slot.is_float == plain.is_floating_point and torch.bool not in (fast, plain)
        return self._widened(slot, plain) if is_alike and fast.itemsize < plain.itemsize else None

    def _widen(self, slot: Slot, dtype: Any) -> Slot:
        values = self.store.put(slot.values.load().to(dtype))
        gradient = slot.gradient and self.store.put(slot.gradient.load().to(dtype))
        return Slot(values, slot.requires_grad, gradient)

    def constant(self, tensor: Any) -> Slot:
        return Slot(self.store.put(tensor))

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
            name: self._planner.fitted(recorded.get(name), buffer) or self._planner.constant(buffer)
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
        self._match_results(after)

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
        if not self._match_arguments(child, arguments):
            return None
        leaves = leaves_of({ARGUMENTS: arguments})
        is_far = any(_are_far_apart(slot, leaves[path]) for path, slot in child.passed.items())
        if is_far and self._merged is _Merged.FAR:
            return None
        child = self._planner.completed(child)
        if not child.after:
            return None
        self.has_far_child |= is_far
        self._unavailable.update(call.lineage(), call.descendants())
        self.plan.children[turn] = child
        return child

    def _match_arguments(self, child: Plan, arguments: dict[str, Any]) -> bool:
        """A mask may differ in form, as it does for SDPA. Each side then keeps its own."""
        recorded = leaves_of({ARGUMENTS: child.call.before[ARGUMENTS]})
        for path, tensor in leaves_of({ARGUMENTS: arguments}).items():
            slot = self._planner.fitted(recorded.get(path), tensor)
            if slot is None and not is_structural(tensor):
                return False
            if slot and (slot.values.is_equal_to(tensor) or not _mask_the_same(slot, tensor)):
                child.passed[path] = slot
        others = [slot for path, slot in recorded.items() if path not in child.passed]
        if any(slot.gradient or not is_structural(slot.values.load()) for slot in others):
            return False
        child.before = mapped(
            {ARGUMENTS: arguments},
            lambda path, tensor: child.passed.get(path) or self._planner.constant(tensor),
        )
        return True

    def _match_results(self, after: Frame) -> None:
        """Leaves the plan without `after` if the results differ in form."""
        plan = self.plan
        recorded, leaves = leaves_of(plan.call.after), leaves_of(after)
        slots: dict[int, Slot] = {}
        returned = {path: tensor for path, tensor in leaves.items() if path[0] == RETURNED}
        for path, tensor in returned.items():
            if slot := self._result_for(path, recorded.get(path), tensor):
                slots[id(tensor)] = slot
        if returned and not slots and not plan.fault:
            plan.fault = "it returns none of the reference's results, in the same place and form"
        for path in (path for path in recorded if path[0] == RETURNED and path not in leaves):
            plan.unchecked.append(f"{spelled(path)} (not in the reference)")
            if recorded[path].gradient is not None:
                plan.obstacle = f"the reference has no result like its {spelled(path)}"
        if plan.fault or plan.obstacle:
            return
        self._match_state(leaves, recorded, slots)
        self.is_far = any(_are_far_apart(slot, leaves[path]) for path, slot in plan.results.items())
        earlier = leaves_of(plan.before)

        def slot_for(path: Path, tensor: Any) -> Slot:
            known = earlier[path] if path in plan.kept else slots.get(id(tensor))
            return known or self._planner.constant(tensor)

        plan.after = mapped({key: after[key] for key in (ARGUMENTS, RETURNED)}, slot_for)

    def _result_for(self, path: Path, recorded: Slot | None, tensor: Any) -> Slot | None:
        plan = self.plan
        if recorded is None:
            plan.unchecked.append(f"{spelled(path)} (absent)")
            return None
        slot = self._planner.fitted(recorded, tensor)
        is_wider = recorded.is_float and recorded.values.shape == tuple(tensor.shape)
        if slot is None and is_wider and tensor.is_floating_point() and plan.call.parent is None:
            slot = recorded
        if slot is None:
            fast, plain = describe_form(recorded.values), describe_form(tensor)
            plan.fault = f"{spelled(path)} is {fast}, and the reference's is {plain}"
            return None
        plan.results[path] = slot
        # A parent is not to blame for computing in the narrower type that it was handed.
        return recorded if recorded.is_float else slot

    def _match_state(
        self, leaves: dict[Path, Any], recorded: dict[Path, Slot], slots: dict[int, Slot]
    ) -> None:
        """The arguments and buffers that the call has changed, such as a cache."""
        plan = self.plan
        earlier, recorded_before = leaves_of(plan.before), leaves_of(plan.call.before)
        for path, tensor in leaves.items():
            if path[0] == RETURNED:
                continue
            slot = earlier.get(path)
            is_same = slot is not None and self._tensors.get(slot) is tensor
            is_kept = is_same and tensor._version == 0 and earlier[path].values.is_equal_to(tensor)
            if is_same and not is_kept:
                plan.overwritten.add(path)
            was, now = recorded_before.get(path), recorded.get(path)
            is_written = bool(was and now and was.values is not now.values)
            # A kernel may use up a tensor that it is handed, but not one that an object holds.
            if is_kept and not (is_written and len(path) > 2):
                plan.kept.add(path)
                plan.is_destructive |= is_written and path[0] == ARGUMENTS
            elif id(tensor) not in slots and (found := self._result_for(path, now, tensor)):
                slots[id(tensor)] = found
