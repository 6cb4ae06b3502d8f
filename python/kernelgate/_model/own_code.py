"""A plan as a function that can be traced, beside the model's own values for its results."""

from collections.abc import Mapping
from typing import Any

from .._core import Error
from .calls import ARGUMENTS, RETURNED
from .modules import Convention
from .naming import Names, input_name, output_name
from .plans import Plan, Turn
from .running import Reference
from .store import Slot
from .trees import Path, leaves_of
from .weights import Weights

# A definition's first input gives its type T. This one has no other use.
MARKER = "storage_type"
MARKER_COPY = f"{MARKER}_copy"
_DIVERGED = "a near tie lets it call its children in more than one way"


def has_diverged(error: Error) -> bool:
    return _DIVERGED in str(error)


class OwnCode:
    """It takes the marker, then `inputs`, then `weights`, and returns some of `outputs`."""

    def __init__(self, reference: Reference, plan: Plan, weights: Weights, backward: bool) -> None:
        self._reference, self.plan, self._backward = reference, plan, backward
        self._names = Names()
        self._names.new(MARKER)
        self.inputs = {
            slot: self._names.new(input_name(plan, *origin)) for slot, origin in plan.inputs.items()
        }
        self.weights = {self._names.new(path): p for path, p in plan.parameters.items()}
        self._output_names: dict[tuple[Plan, Path], str] = {}
        self.outputs: dict[str, Slot] = {}
        for child in plan.children.values():
            self._add_outputs(child, child.passed)
        self._add_outputs(plan, plan.results)
        self._partners = {name: weights.partners_of(p) for name, p in self.weights.items()}
        self._captured: dict[int, list[Any]] = {}
        for call in plan.own_calls():
            for key, pieces in call.gradients.items():
                self._captured.setdefault(key, []).extend(pieces)
        paired = {id(p.parameter) for partners in self._partners.values() for p in partners}
        # The model's parameters that got a gradient here, and that the reference does not read.
        self.strays = [
            weights.paths.get(key, "a tensor") for key in self._captured if key not in paired
        ]
        # The outputs that have a gradient in the reference, and none in the model.
        self.detached: list[str] = []
        # Whether the reference has gradients, and none arrived to judge them on.
        self.is_unreached = False

    def _add_outputs(self, source: Plan, slots: Mapping[Path, Slot]) -> None:
        for path, slot in slots.items():
            name = self._names.new(output_name(self.plan, source, path))
            self._output_names[source, path] = name
            self.outputs[name] = slot

    def __call__(self, *tensors: Any) -> dict[str, Any]:
        given = dict(zip([MARKER, *self.inputs.values(), *self.weights], tensors, strict=True))
        loaded: dict[Slot, Any] = {}
        sources: dict[int, Slot] = {}
        # With it there is always a result that has a gradient.
        results = {MARKER_COPY: given[MARKER].clone()}
        fed: set[Slot] = set()
        self.detached, self.is_unreached = [], False

        def load(_: Plan, __: Path, slot: Slot) -> Any:
            if slot not in loaded:
                loaded[slot] = given[self.inputs[slot]].clone()
                sources[id(loaded[slot])] = slot
            return loaded[slot]

        def emit(source: Plan, slots: Mapping[Path, Slot], leaves: Mapping[Path, Any]) -> None:
            for path, slot in slots.items():
                name, tensor = self._output_names[source, path], leaves.get(path)
                if tensor is None or tuple(tensor.shape) != slot.values.shape:
                    raise Error(_DIVERGED)
                is_handed_on = path[0] == (RETURNED if source is self.plan else ARGUMENTS)
                if tensor.requires_grad and not slot.requires_grad and is_handed_on:
                    self.detached.append(name)
                is_fed = slot.gradient is not None and slot not in fed
                fed.add(slot)
                origin = sources.get(id(tensor)) if tensor._version == 0 else None
                if is_fed or origin is None or origin.values is not slot.values:
                    results[name] = (tensor if is_fed else tensor.detach()).to(
                        slot.values.dtype, copy=True
                    )

        def find_child(turn: Turn, _: Convention, arguments: dict[str, Any]) -> Plan | None:
            if child := self.plan.children.get(turn):
                emit(child, child.passed, leaves_of({ARGUMENTS: arguments}))
            return child

        weights = {id(parameter): given[name] for name, parameter in self.weights.items()}
        after = leaves_of(self._reference.run(self.plan, load, find_child, weights))
        emit(self.plan, self.plan.results, after)
        if not fed >= set(self.outputs.values()):
            raise Error(_DIVERGED)
        self.is_unreached = not any(slot.gradient for slot in fed) and any(
            after[path].requires_grad for path in self.plan.results
        )
        return results

    def differentiated(self) -> list[str]:
        if not self._backward:
            return []
        inputs = [name for slot, name in self.inputs.items() if slot.requires_grad]
        parameters = [
            name
            for name, partners in self._partners.items()
            if self.weights[name].requires_grad or any(p.parameter.requires_grad for p in partners)
            # A stray may stand for one that has no partner.
            if partners or not self.strays
        ]
        return [MARKER, *inputs, *parameters]

    def gradient_of(self, name: str) -> Any:
        """The model's, or None if it gave none."""
        if name not in self.weights:
            stored = next(slot for slot, its in self.inputs.items() if its == name).gradient
            return stored and stored.load()
        parameter, total = self.weights[name], None
        for partner in self._partners[name]:
            for stored in self._captured.get(id(partner.parameter), ()):
                piece = partner.part_of(stored.load()).reshape(parameter.shape)
                total = piece if total is None else total.double() + piece
        return None if total is None else total.to(parameter.dtype)
