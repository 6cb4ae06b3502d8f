"""A Python function as the kernel of a defined operator. It is called as the reference is."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from .._core import Error
from .._define.interface import Interface, parameters_of
from .bound_call import BoundCall
from .conventions import our_name
from .frameworks import Finish, Framework, named
from .staging import Staged
from .verdicts import ResultError

if TYPE_CHECKING:
    from .._define.definition import Definition


def _attributes_taken(function: Callable[..., object], interface: Interface) -> dict[str, str]:
    """The function's name for each. It need not take one that stays at the reference's default."""
    parameters = parameters_of(function)
    names = [param.name for param in parameters]
    synonyms = {our_name(name): name for name in names[len(interface.arguments) :]}
    takes_any = any(param.kind == param.VAR_KEYWORD for param in parameters)
    taken = {}
    for spec in interface.attributes:
        name = spec.name if spec.name in names else synonyms.get(our_name(spec.name), spec.name)
        if takes_any or name in names or not spec.is_default:
            taken[spec.name] = name
    try:
        interface.call(inspect.Signature(parameters).bind, {}, dict.fromkeys(taken.values()))
    except TypeError as error:
        passed = list(interface.arguments)
        passed += [f"{spec.name}=" for spec in interface.attributes]
        raise Error(
            f"the function is called as the reference is, with ({', '.join(passed)}): {error}"
        ) from None
    return taken


class DefinedKernel:
    def __init__(
        self,
        definition: "Definition",
        function: Callable[..., object],
        framework: Framework | None = None,
        unchecked: Collection[str] = (),
    ) -> None:
        op, interface = definition._operator, definition._interface
        framework = framework or named("torch")
        if interface.backward and not framework.has_gradients:
            raise Error(
                f"backward takes gradients with PyTorch or JAX, and not with {framework.name}"
            )
        if framework.name == "jax" and any(spec.replaces for spec in op.outputs):
            raise Error("the reference changes an input, which JAX cannot; return the new value")
        self.function = function
        self.unchecked = unchecked
        self.op = op
        self.dtypes: Sequence[str] = op.dtypes
        self.framework = framework
        self._interface = interface
        self._differentiable = definition._tracer.outline.differentiable
        self._taken = _attributes_taken(function, interface)

    def bind(self, staged: Staged, attributes: Mapping[str, Any]) -> BoundCall:
        interface = self._interface
        passed = {name: tensors[0] for name, tensors in staged.tensors.items() if tensors}
        in_place = [spec for spec in self.op.outputs if spec.replaces and spec.name in passed]
        for spec in in_place:
            staged.let_overwrite(spec.replaces, spec.name)
        inputs = {
            spec.name: spec.passed(staged.wrap(spec.name)[0])
            for spec in interface.inputs
            if spec.name in passed
        }
        differentiable = [name for name in interface.backward if name in inputs]
        differentiated = [name for name in differentiable if f"d{name}" in passed]
        self.framework.watch([inputs[name] for name in differentiated])
        upstream = {name: staged.wrap(f"d{name}")[0] for name in self._differentiable}
        values = interface.decode(attributes, passed[interface.main.name].dtype)
        for attribute in interface.attributes:
            name = attribute.name
            if name not in self._taken and values[name] != attribute.decode(attribute.usual, "f32"):
                raise NotImplementedError(f"the function does not take {name}")
        keywords = {theirs: values[name] for name, theirs in self._taken.items()}
        written = {spec.name for spec in in_place}
        gradients = {f"d{name}" for name in interface.backward}
        wanted = [
            spec.name
            for spec in self.op.outputs
            if spec.name in passed and spec.name not in {*written, *gradients, *self.unchecked}
        ]

        def forward(tensors: Mapping[str, Any]) -> dict[str, Any]:
            results = interface.name_results(interface.call(self.function, tensors, keywords))
            if wanted and results.keys() - self.unchecked != set(wanted):
                returned, expected = ", ".join(results) or "nothing", ", ".join(wanted)
                raise ResultError(f"the function returned {returned}, and the reference {expected}")
            return results

        def checked(results: dict[str, Any]) -> dict[str, Any]:
            for name in wanted:
                # A built-in operator forgives axes of one element, which a caller here would not.
                got, shape = tuple(results[name].shape), tuple(passed[name].shape)
                if got != shape:
                    raise ResultError(f"the function returned {name} of shape {got}, not {shape}")
            return results if wanted else {}

        def start() -> Finish:
            if not differentiated:
                results = checked(forward(inputs))
                return lambda is_last=True: results
            finish = self.framework.with_gradients(
                forward, inputs, differentiated, upstream, differentiated == differentiable
            )
            return lambda is_last=True: checked(finish(is_last))

        invoke = self.framework.blocking(lambda: start()())
        return BoundCall(self, invoke, staged, written, start)
