"""Sets a recorded call's arguments and results beside those of its namesake."""

import contextlib
from collections.abc import Mapping
from typing import Any

from .._call.torch.module_state import forward_parameters
from .calls import ARGUMENTS, RETURNED, Frame
from .fitting import Fitter, is_structural, mask_the_same
from .naming import describe_form, spelled
from .plans import Plan
from .store import Slot
from .trees import Path, leaves_of, mapped, nodes_of, put


def _numbers_differ(child: Plan, arguments: Mapping[str, Any]) -> bool:
    """Such as a scale or a flag, which the two parents then pass or leave out differently."""
    defaults = {}
    with contextlib.suppress(ValueError):  # A scripted module has no signature.
        defaults = {param.name: param.default for param in forward_parameters(child.module)}
    recorded = child.call.before[ARGUMENTS]
    pairs = [(recorded.get(name, own), arguments.get(name, own)) for name, own in defaults.items()]
    return any(
        isinstance(fast, int | float) and isinstance(plain, int | float) and fast != plain
        for fast, plain in pairs
    )


def match_arguments(fitter: Fitter, child: Plan, arguments: dict[str, Any]) -> bool:
    """Whether the model's parent passes the same kinds. If so, the child's plan gets `before`.

    A mask may differ in form, as it does for SDPA. Each side then keeps its own.
    """
    if _numbers_differ(child, arguments):
        return False
    recorded = leaves_of({ARGUMENTS: child.call.before[ARGUMENTS]})
    for path, tensor in leaves_of({ARGUMENTS: arguments}).items():
        slot = fitter.fitted(recorded.get(path), tensor)
        if slot is None and not is_structural(tensor):
            return False
        if slot and (slot.values.is_equal_to(tensor) or not mask_the_same(slot, tensor)):
            child.passed[path] = slot
    others = [slot for path, slot in recorded.items() if path not in child.passed]
    if any(slot.gradient or not is_structural(slot.values.load()) for slot in others):
        return False
    child.before = mapped(
        {ARGUMENTS: arguments},
        lambda path, tensor: child.passed.get(path) or fitter.constant(tensor),
    )
    return True


class ResultMatcher:
    def __init__(self, fitter: Fitter, plan: Plan, tensors: Mapping[Slot, Any]) -> None:
        """`tensors` are those that the reference's run was given."""
        self._fitter, self._plan, self._tensors = fitter, plan, tensors

    def match(self, after: Frame) -> None:
        """Leaves the plan without `after` if the results differ in form."""
        plan = self._plan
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
        earlier = leaves_of(plan.before)

        def slot_for(path: Path, tensor: Any) -> Slot | None:
            if path[0] == ARGUMENTS and path not in recorded and plan.fault:
                return None
            known = earlier[path] if path in plan.kept else slots.get(id(tensor))
            return known or self._fitter.constant(tensor)

        plan.after = mapped({key: after[key] for key in (ARGUMENTS, RETURNED)}, slot_for)
        self._match_counts()

    def _match_counts(self) -> None:
        """An object may keep a position or a length as a Python int."""
        plan = self._plan
        fast, plain = nodes_of(plan.call.after), nodes_of(plan.after)
        fast_before, plain_before = nodes_of(plan.call.before), nodes_of(plan.before)
        for path, count in plain.items():
            theirs = fast.get(path)
            if type(count) is not int or type(theirs) is not int or theirs == count:
                continue
            if fast_before.get(path) == plain_before.get(path):
                plan.fault = f"{spelled(path)} is {theirs}, and the reference's is {count}"
                # Its parent is not to blame for that.
                put(plain[path[:-1]], path[-1], theirs)

    def _result_for(self, path: Path, recorded: Slot | None, tensor: Any) -> Slot | None:
        plan = self._plan
        if recorded is None:
            self._miss(path)
            return None
        slot = self._fitter.fitted(recorded, tensor)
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

    def _miss(self, path: Path) -> None:
        """A parent is judged with the reference's own tensor in place of a result that is absent,
        so any effect shows there. Nothing does so for the model's results, or for a cache."""
        plan, name = self._plan, spelled(path)
        holders = [nodes_of(frame).get(path[:2]) for frame in (plan.before, plan.call.before)]
        if path[0] == ARGUMENTS and type(holders[0]) is type(holders[1]):
            plan.fault = f"the reference writes {name}, and it does not"
            return
        # A cache's tensors lie deeper, and the modules that write them answer for them.
        if path[0] == RETURNED and plan.call.parent is None and len(path) <= 3:
            plan.missing.append(name)
        plan.unchecked.append(f"{name} (absent)")

    def _match_state(
        self, leaves: dict[Path, Any], recorded: dict[Path, Slot], slots: dict[int, Slot]
    ) -> None:
        """The arguments and buffers that the call has changed, such as a cache."""
        plan = self._plan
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
