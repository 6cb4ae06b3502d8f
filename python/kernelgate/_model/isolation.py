"""The own code of one call as a kernel, and its namesake's as an operator, for `verify`."""

import contextlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter
from typing import Any

import torch
from torch.utils._python_dispatch import _disable_current_modes

from .._call.torch.callables import with_signature
from .._call.torch.module_state import uncompiled
from .._core import Error
from .._define.definition import Definition, define
from .calls import ARGUMENTS, BUFFERS, Call
from .fitting import is_structural
from .modules import Convention, by_path, device_of
from .naming import Names, identifier, input_name, output_name
from .plans import Plan, Turn
from .running import Runner
from .store import Slot
from .trees import Path, leaves_of, once_each
from .weights import Weights

_DIMENSION_NAMES = ("M", "N", "K")
# Arguments that lie deeper, as a cache's tensors do, keep their recorded values.
_DEEPEST_INPUT = 3
# Each may have a gradient too, and a definition has room for 64.
_MOST_VARIED = 32


def _named(name: str, parameters: Sequence[str], positional: Callable[..., object]) -> Any:
    def function(*args: Any, **kwargs: Any) -> object:
        return positional(*args, *(kwargs[parameter] for parameter in parameters[len(args) :]))

    function.__name__ = name
    kind = Parameter.POSITIONAL_OR_KEYWORD
    return with_signature(function, [Parameter(parameter, kind) for parameter in parameters])


def _axes_to_cut(tensor: Any, size: int) -> list[int]:
    """The last axis of an activation has features, which are tied to the weights."""
    axes = range(tensor.dim() if is_structural(tensor) else tensor.dim() - 1)
    return [axis for axis in axes if tensor.shape[axis] == size]


def _cut(tensor: Any, sizes: Mapping[int, int]) -> Any:
    """`sizes` has the new size for each recorded one."""
    cuts = [(axis, new) for old, new in sizes.items() for axis in _axes_to_cut(tensor, old)]
    for axis, size in cuts:
        tensor = tensor.narrow(axis, 0, size)
    return tensor.contiguous()


def _sizes_up_to(recorded: int) -> list[int]:
    """Each power of two, and the sizes beside it."""
    near = {2**power + step for power in range(recorded.bit_length()) for step in (-1, 0, 1)}
    return sorted(size for size in {*near, recorded} if 0 < size <= recorded)


def _mirrored(plan: Plan) -> Plan:
    """The plan of the same call for the model's own module, in the form that it recorded."""

    def as_recorded(call: Call) -> Plan:
        before, after = leaves_of(call.before), leaves_of(call.after)
        kept = {
            path for path, slot in before.items() if slot.values is after.get(path, slot).values
        }
        written = {path for path in before.keys() - kept if len(path) == 2}
        frames = call.before, call.after
        return Plan(call, call.module, call.convention, *frames, kept=kept, overwritten=written)

    mirror, given = as_recorded(plan.call), {child.call for child in _children_of(plan).values()}
    own_calls, turns = set(plan.own_calls()), Counter[Any]()
    for call in plan.call.descendants():
        if call.parent in own_calls:
            turns[call.module] += 1
        if call in given:
            mirror.children[call.module, turns[call.module]] = as_recorded(call)
    return mirror


def _children_of(plan: Plan) -> dict[Turn, Plan]:
    return {turn: child for turn, child in plan.children.items() if not child.call.is_checkpoint}


class _Isolated:
    """The recorded tensors are its inputs' ordinary values. Their rows can be cut shorter."""

    def __init__(self, plan: Plan, weights: Weights, backward: bool) -> None:
        self._plan, self._mirror = plan, _mirrored(plan)
        self._names = Names()
        self.inputs: list[str] = []
        self.gradients: list[str] = []
        self._slots = self._varied_slots()
        for slot in self._slots:
            self._add_input(input_name(plan, *plan.inputs[slot]), slot.requires_grad)
        # The reference's parameters that are inputs too, and the model's for them.
        self._plain, self._fast = [], []
        for path, parameter in plan.parameters.items() if backward else ():
            partners = weights.partners_of(parameter)
            is_whole = len(partners) == 1 and partners[0].is_whole(parameter)
            if is_whole and parameter.requires_grad and len(self.inputs) < _MOST_VARIED:
                self._plain.append(by_path(plan.module.named_parameters)[path])
                self._fast.append(partners[0].parameter)
                self._add_input(path, True)
        # For each recorded size that can be cut, an input and an axis that have it.
        self.dimensions: dict[int, tuple[int, int]] = {}
        self._outputs = self._computed_outputs()
        self._find_dimensions()

    def _add_input(self, name: str, has_gradient: bool) -> None:
        self.inputs.append(self._names.new(name))
        self.gradients += self.inputs[-1:] * has_gradient

    def _varied_slots(self) -> list[Slot]:
        """Masks and indices keep their values, unless there is nothing else."""
        mirrors = [self._mirror.before, *(child.after for child in self._mirror.children.values())]
        recorded = set(leaves_of(mirrors).values())
        shared = [
            slot
            for slot, (_, path) in self._plan.inputs.items()
            if slot in recorded and path[0] != BUFFERS and len(path) <= _DEEPEST_INPUT
        ]
        slots = [slot for slot in shared if not is_structural(slot.values.load())] or shared
        if not slots:
            raise Error(f"{self._plan.call.id} gets no tensor that a sweep could vary")
        return slots[:_MOST_VARIED]

    def _computed_outputs(self) -> dict[str, tuple[Call, Path, Slot]]:
        """Those that are judged, less those that both models only hand on."""
        plan = self._plan
        with torch.no_grad():
            plain = self._run(plan, self._plain, self.draw())
        sources = {slot.values for slot in plan.inputs}
        judged = [(child, child.passed) for child in _children_of(plan).values()]
        found = {
            self._names.new(output_name(plan, source, path)): (source.call, path, slot)
            for source, slots in [*judged, (plan, plan.results)]
            for path, slot in slots.items()
        }
        computed = {
            name: (call, path, slot)
            for name, (call, path, slot) in found.items()
            if not (slot.values in sources and slot.values.is_equal_to(plain[call][path]))
            or slot.gradient is not None
        }
        return computed or found

    def _find_dimensions(self) -> None:
        for position, slot in enumerate(self._slots):
            tensor = slot.values.load()
            for size in tensor.shape:
                axes = _axes_to_cut(tensor, size)
                is_new = size > 1 and size not in self.dimensions
                if axes and is_new and len(self.dimensions) < len(_DIMENSION_NAMES):
                    self.dimensions[size] = position, axes[0]
                    if not self._runs_with_fewer(size):
                        del self.dimensions[size]

    def _runs_with_fewer(self, size: int) -> bool:
        with contextlib.suppress(Exception), torch.no_grad():
            self.reference(*self.draw(*(old - (old == size) for old in self.dimensions)))
            return True
        return False

    def draw(self, *sizes: int) -> list[Any]:
        new = dict(zip(self.dimensions, sizes, strict=True))
        return [*(_cut(slot.values.load(), new) for slot in self._slots), *self._plain]

    def reference(self, *tensors: Any) -> dict[str, Any]:
        with torch.compiler.set_stance("force_eager"):
            return self._named_outputs(self._run(self._plan, self._plain, tensors), tensors[0])

    def kernel(self, *tensors: Any) -> dict[str, Any]:
        return self._named_outputs(self._run(self._mirror, self._fast, tensors), tensors[0])

    def _named_outputs(self, made: Mapping[Call, Any], first: Any) -> dict[str, Any]:
        outputs = {}
        for name, (call, path, slot) in self._outputs.items():
            tensor = made[call][path].to(first.device, slot.values.dtype)
            outputs[name] = tensor if slot.gradient is not None else tensor.detach()
        return outputs

    def _run(self, plan: Plan, own: Sequence[Any], tensors: Sequence[Any]) -> dict[Call, Any]:
        """For the call and each child, the tensors that the module's own code has made for it."""
        given = dict(zip(self._slots, tensors, strict=False))
        sizes = {old: tensors[at].shape[axis] for old, (at, axis) in self.dimensions.items()}
        device = device_of(plan.module) or tensors[0].device
        children, made = _children_of(plan), {}

        def load(path: Path, slot: Slot) -> Any:
            if slot in given:
                # The module may write to it.
                return given[slot].to(device, copy=True)
            # Reading the store is no step of the reference.
            with _disable_current_modes(), torch._C.DisableTorchFunction():
                return _cut(slot.values.load(), {} if path[0] == BUFFERS else sizes).to(device)

        def find_child(turn: Turn, _: Convention, arguments: dict[str, Any]) -> Plan | None:
            if child := children.get(turn):
                leaves = leaves_of({ARGUMENTS: arguments})
                made[child.call] = {path: tensor.clone() for path, tensor in leaves.items()}
            return child

        load_once = once_each(load)
        varied = zip(own, tensors[len(given) :], strict=True)
        weights = {id(parameter): tensor.to(device) for parameter, tensor in varied}
        runner = Runner()
        with runner.intercepting(plan.module, [plan.module, *(module for module, _ in children)]):
            after = runner.run(plan, lambda _, *leaf: load_once(*leaf), find_child, weights)
        return made | {plan.call: leaves_of(after)}


def isolated(
    plan: Plan, weights: Weights, backward: bool, allow: Any
) -> tuple[Callable[..., object], Definition]:
    module = _Isolated(plan, weights, backward)
    kind = identifier(type(uncompiled(plan.module)).__name__)
    dimensions = dict(zip(_DIMENSION_NAMES, module.dimensions, strict=False))
    draw = _named("inputs", list(dimensions), module.draw)
    draw.recorded_sizes = list(dimensions.values())
    op = define(
        _named(kind, module.inputs, module.reference),
        inputs=draw,
        dims={name: _sizes_up_to(size) for name, size in dimensions.items()},
        backward=module.gradients,
        allow=allow,
    )
    return _named("kernel", module.inputs, module.kernel), op
