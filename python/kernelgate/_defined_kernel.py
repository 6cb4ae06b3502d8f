"""A Python function as the kernel of a defined operator. It is called as the reference is."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from . import _core
from ._core import Error
from ._frameworks import Framework
from ._interface import Interface, gradients_of, parameters_of
from ._kernel import BoundCall, ResultError
from ._staging import Staged


def _attributes_taken(function: Callable[..., object], interface: Interface) -> list[str]:
    """A kernel need not take an attribute that stays at the reference's default."""
    parameters = parameters_of(function)
    names = [one.name for one in parameters]
    takes_any = any(one.kind == one.VAR_KEYWORD for one in parameters)
    taken = [
        one.name
        for one in interface.attributes
        if takes_any or one.name in names or not one.is_default
    ]
    try:
        interface.call(inspect.Signature(parameters).bind, {}, dict.fromkeys(taken))
    except TypeError as error:
        passed = [one.name for one in interface.inputs] + [
            f"{one.name}=" for one in interface.attributes
        ]
        raise Error(
            f"the function is called as the reference is, with ({', '.join(passed)}): {error}"
        ) from None
    return taken


class DefinedKernel:
    def __init__(
        self,
        function: Callable[..., object],
        op: _core.Operator,
        interface: Interface,
        differentiable: Sequence[str],
        framework: Framework,
        on_gpu: bool,
    ) -> None:
        if interface.backward and framework.name != "torch":
            raise Error(f"backward takes gradients with PyTorch, and not with {framework.name}")
        self.function = function
        self.op = op
        self.dtypes: Sequence[str] = op.dtypes
        self.framework = framework
        self.on_gpu = on_gpu
        self._interface = interface
        self._differentiable = differentiable
        self._taken = _attributes_taken(function, interface)

    def bind(self, staged: Staged, attributes: Mapping[str, Any]) -> BoundCall:
        interface = self._interface
        passed = {name: own[0] for name, own in staged.tensors.items() if own}
        in_place = [spec for spec in self.op.outputs if spec.replaces and spec.name in passed]
        for spec in in_place:
            staged.let_overwrite(spec.replaces, spec.name)
        inputs = {
            one.name: staged.wrap(one.name)[0] for one in interface.inputs if one.name in passed
        }
        for name in inputs.keys() & interface.backward:
            inputs[name].requires_grad_()
        upstream = {name: staged.wrap(f"d{name}")[0] for name in self._differentiable}
        values = interface.decode(attributes, passed[interface.main.name].dtype)
        for one in interface.attributes:
            if one.name not in self._taken and values[one.name] != one.decode(one.usual, "f32"):
                raise NotImplementedError(f"the function does not take {one.name}")
        keywords = {name: values[name] for name in self._taken}
        written = {spec.name for spec in in_place}
        gradients = {f"d{name}" for name in interface.backward}
        wanted = [
            one.name
            for one in self.op.outputs
            if one.name in passed and one.name not in written | gradients
        ]

        def invoke() -> dict[str, Any]:
            results = interface.name_results(interface.call(self.function, inputs, keywords))
            if wanted and sorted(results) != sorted(wanted):
                returned, expected = ", ".join(results) or "nothing", ", ".join(wanted)
                raise ResultError(f"the function returned {returned}, and the reference {expected}")
            if upstream:
                results |= gradients_of(results, upstream, inputs, interface.backward)
            for name in wanted:
                # A built-in operator forgives axes of one element, which a caller here would not.
                got, shape = tuple(results[name].shape), tuple(passed[name].shape)
                if got != shape:
                    raise ResultError(f"the function returned {name} of shape {got}, not {shape}")
            return results if wanted else {}

        return BoundCall(self, invoke, staged, written)
