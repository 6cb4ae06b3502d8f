"""A Python function as a built-in operator's kernel. It gets its arguments by name."""

import ctypes
import functools
import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from .. import _core
from .._core import Error
from .arguments import dtype_text
from .bound_call import BoundCall
from .conventions import under_our_names
from .frameworks import Framework
from .staging import Staged


def _parameters_of(function: Callable[..., object], op: _core.Operator) -> set[str]:
    """Gives the names of the operator's arguments that the function takes."""
    passed = [spec.name for spec in op.inputs + op.attributes]
    known = passed + [spec.name for spec in op.outputs]
    advice = f"{op.name} passes these by name: {', '.join(passed)}"
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        raise Error(f"the function has no signature, so wrap it. {advice}") from None
    taken = set()
    for parameter in parameters:
        if parameter.kind == parameter.VAR_KEYWORD:
            taken.update(passed)
        elif parameter.kind == parameter.VAR_POSITIONAL:
            continue
        elif parameter.name in known and parameter.kind != parameter.POSITIONAL_ONLY:
            taken.add(parameter.name)
        elif parameter.default is parameter.empty:
            raise Error(f"nothing can be passed as the function's {parameter.name!r}. {advice}")
    # Without all of a generator's keys, the cases that test its masks would be passed over.
    required = [spec.name for spec in op.inputs if not spec.is_optional]
    for name in required + [spec.name for spec in op.attributes if spec.is_key]:
        if name not in taken:
            forward = op.name.removesuffix("_grad")
            if forward != op.name:
                advice += f". For autograd, give op={forward!r} and backward=True"
            raise Error(f"the function does not take {name}. {advice}")
    return taken


def _is_f64(tensor: Any) -> bool:
    return _core.short_name(dtype_text(tensor.dtype)) == "f64"


def _is_assumed(op: _core.Operator, spec: _core.Attribute, value: object, main: Any) -> bool:
    """Whether a function that does not take this attribute can be expected to use this value."""
    if spec.name == op.axis_attribute:
        return value in (-1, len(main.shape) - 1)
    if isinstance(spec.default, float) and main is not None and not _is_f64(main):
        return value == ctypes.c_float(spec.default).value
    return value == spec.default


class Kernel:
    def __init__(
        self,
        function: Callable[..., object],
        name: str,
        framework: Framework,
        dtypes: Sequence[str] | None = None,
        *,
        in_place: bool = False,
        unchecked: Collection[str] = (),
    ) -> None:
        self.op = _core.operator(name)
        function = under_our_names(function, self.op)
        self.function = framework.blocking(function)
        self.unchecked = unchecked
        self.framework = framework
        self.dtypes: Sequence[str] = self.op.dtypes if dtypes is None else dtypes
        self.in_place = in_place
        self.parameters = _parameters_of(function, self.op)

    def bind(self, staged: Staged, attributes: Mapping[str, object]) -> BoundCall:
        """Gets one call ready."""
        op = self.op
        first = {spec.name: next(iter(staged.tensors[spec.name]), None) for spec in op.inputs}
        self._require_taken(first, attributes)
        written = {spec.name for spec in op.outputs} & self.parameters
        for output in op.outputs:
            if self.in_place and output.replaces and staged.tensors[output.name]:
                staged.let_overwrite(output.replaces, output.name)
                # A function that takes both gets one buffer for both.
                if output.name in self.parameters:
                    staged.views.pop(output.replaces, None)
                written.add(output.name)

        arguments = {name: value for name, value in attributes.items() if name in self.parameters}
        for spec in op.inputs + op.outputs:
            if spec.name in self.parameters:
                wrapped = staged.wrap(spec.name)
                arguments[spec.name] = wrapped if spec.is_list else next(iter(wrapped), None)
        return BoundCall(self, functools.partial(self.function, **arguments), staged, written)

    def call(self, inputs: Mapping[str, Any], attributes: Mapping[str, object]) -> object:
        """On the framework's own tensors. It declines what the function does not take."""
        self._require_taken(inputs, attributes)
        given = {**inputs, **attributes}
        return self.function(**{name: given[name] for name in given.keys() & self.parameters})

    def _require_taken(self, inputs: Mapping[str, Any], attributes: Mapping[str, object]) -> None:
        op = self.op
        needed = [name for name, tensor in inputs.items() if tensor is not None]
        needed += [
            spec.name
            for spec in op.attributes
            if not _is_assumed(op, spec, attributes[spec.name], inputs[op.inputs[0].name])
        ]
        for name in needed:
            if name not in self.parameters:
                raise NotImplementedError(f"the function does not take {name}")
