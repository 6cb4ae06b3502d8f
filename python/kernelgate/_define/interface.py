"""How a reference and its kernels are called: the inputs, dimensions and attributes."""

import ctypes
import functools
import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .._call.arguments import dtype_text
from .._call.conventions import is_positional, is_variadic
from .._call.frameworks import named
from .._core import Error, short_name
from .inputs import FLOATS, Extent, Input, InputSpec, dimension, is_float, members_of, sizes_from

if TYPE_CHECKING:
    from .drawing import InputFunction

# As the engine has them.
MOST_INPUTS = 64
_MOST_AXES = 12


@dataclass
class Attribute:
    name: str
    values: list[Any]
    # Whether its one value is the reference's own default.
    is_default: bool

    @property
    def kind(self) -> str:
        types = set(map(type, self.values))
        if types <= {bool}:
            return "boolean"
        return "integer" if types <= {int} else "real" if types <= {int, float} else "choice"

    def held(self) -> list[float]:
        """Its values, as a trace holds them."""
        if self.kind == "choice":
            return list(map(float, range(len(self.values))))
        return [float(self.decode(value, "f32")) for value in self.values]

    @property
    def usual(self) -> float:
        return self.held()[0]

    def labels(self) -> list[str]:
        """Spells the values as case ids do."""
        if self.kind != "choice":
            return [str(value).lower() for value in self.values]
        texts = [
            re.sub(r"[^\w.,+-]", "", getattr(value, "__name__", str(value)))[:40]
            for value in self.values
        ]
        is_telling = all(texts) and len({text.lower() for text in texts}) == len(texts)
        return texts if is_telling else [str(position) for position in range(len(texts))]

    def decode(self, held: float | str, dtype: str) -> Any:
        """Turns a number or a label into the value. A real is rounded to the compute type."""
        value: Any
        if self.kind == "choice":
            value = self.values[self.labels().index(held) if isinstance(held, str) else int(held)]
        else:
            value = {"boolean": bool, "integer": int, "real": float}[self.kind](held)
        is_rounded = isinstance(value, float) and dtype != "f64"
        return ctypes.c_float(value).value if is_rounded else value


def parameters_of(function: Any) -> list[inspect.Parameter]:
    """PyTorch's own functions have no signature, and take what they are given."""
    from .._call.torch.module_state import forward_parameters

    try:
        if isinstance(function, named("torch").module.nn.Module):
            return forward_parameters(function)
        return list(inspect.signature(function).parameters.values())
    except ValueError:
        kinds = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
        return [inspect.Parameter(f"any{kind.value}", kind) for kind in kinds]


def name_inputs(inputs: object, parameters: Sequence[inspect.Parameter]) -> dict[str, Any]:
    names = [param.name for param in parameters if not is_variadic(param)]
    if isinstance(inputs, Mapping):
        if unknown := [name for name in inputs if name not in names and names]:
            raise Error(f"the reference has no parameter {unknown[0]!r}; it has {', '.join(names)}")
        return {name: inputs[name] for name in names or inputs if name in inputs}
    if isinstance(inputs, str) or not isinstance(inputs, Sequence):
        raise Error(
            'inputs is a list with an entry for each tensor, such as ["M N", "N"], a dict, or a'
            " function that returns either"
        )
    positional = [param.name for param in parameters if is_positional(param)]
    if any(param.kind == param.VAR_POSITIONAL for param in parameters):
        positional += [f"in{position}" for position in range(len(positional), len(inputs))]
    if len(inputs) > len(positional):
        raise Error(f"there are {len(inputs)} inputs, and the reference takes {len(positional)}")
    return dict(zip(positional, inputs, strict=False))


def _spec_of(name: str, given: object) -> InputSpec:
    if isinstance(given, named("torch").module.Tensor):
        axes = [Extent(str(size)) for size in given.shape]
        return InputSpec(name, axes, short_name(dtype_text(given.dtype)), example=given.detach())
    if not isinstance(given, str | Input):
        raise Error(
            f"input {name} is a {type(given).__name__}, and not a text of dimensions, an Input or a"
            " PyTorch tensor; other values go in attributes"
        )
    given = Input(given) if isinstance(given, str) else given
    dtype = None if given.dtype is None else short_name(dtype_text(given.dtype))
    if given.range is None and (given.also or dtype in ("i32", "i64")):
        raise Error(f'input {name} needs a range, such as range=(0, "V")')
    if given.range is not None:
        ends: list[Any] = list(given.range)
        if len(ends) != 2 or (
            not any(isinstance(end, str) for end in ends) and not ends[0] < ends[1]
        ):
            raise Error(
                f"the range of {name} must be a low end and a higher one, not {given.range}"
            )
    return InputSpec(name, [Extent(text) for text in given.dimensions.split()], dtype, given)


def _specs_of(arguments: Mapping[str, Any]) -> tuple[list[InputSpec], dict[str, Any]]:
    """The inputs, and the arguments that are modules."""
    specs, modules = [], {}
    for parameter, value in arguments.items():
        if isinstance(value, named("torch").module.nn.Module):
            modules[parameter] = value
            continue
        for place, (name, member) in enumerate(members_of(parameter, value).items()):
            spec = _spec_of(name, member)
            spec.parameter, spec.member = parameter, None if name == parameter else place
            specs.append(spec)
    return specs, modules


def require_room(specs: Sequence[InputSpec]) -> None:
    if len(specs) > MOST_INPUTS:
        raise Error(
            f"there are {len(specs)} inputs, and the limit is {MOST_INPUTS}; stack those of one"
            " shape, or let the reference close over some"
        )
    for spec in specs:
        if len(spec.axes) > _MOST_AXES:
            raise Error(
                f"{spec.name} has {len(spec.axes)} axes, and the limit is {_MOST_AXES}; merge some,"
                " and reshape it in the reference"
            )


def _attributes_of(
    parameters: Sequence[inspect.Parameter], inputs: Sequence[str], given: Mapping[str, object]
) -> list[Attribute]:
    defaults = {
        param.name: param.default
        for param in parameters
        if not is_variadic(param) and param.name not in inputs
    }
    takes_any = any(param.kind == param.VAR_KEYWORD for param in parameters)
    if unknown := [name for name in given if name not in defaults and not takes_any]:
        raise Error(
            f"the reference has no attribute {unknown[0]!r}; it has {', '.join(defaults) or 'none'}"
        )
    attributes = []
    for name, value in (defaults | dict(given)).items():
        if value is inspect.Parameter.empty or (isinstance(value, list) and not value):
            raise Error(f"the reference's {name} has no value; give it in inputs or attributes")
        values: list[Any] = value if isinstance(value, list) and name in given else [value]
        # NumPy's numbers become Python's.
        plain = [item.item() if type(item).__module__ == "numpy" else item for item in values]
        attributes.append(Attribute(name, plain, name not in given))
    return attributes


class Interface:
    def __init__(self, reference: Callable[..., object], options: Mapping[str, Any]) -> None:
        """`options` are those of `define`."""
        self.reference = reference
        # The inputs that stand for a module's buffers.
        self._statistics: Sequence[str] = getattr(reference, "statistics", ())
        parameters = parameters_of(reference)
        dims = dict(options.get("dims") or {})
        attributes = dict(options.get("attributes") or {})
        self.function: InputFunction | None = None
        if callable(options["inputs"]):
            from . import drawing

            naming = functools.partial(name_inputs, parameters=parameters)
            self.function = drawing.InputFunction(options["inputs"], dims, naming)
            specs, constants = self.function.describe()
            self.inputs = [spec for spec in specs if spec.parameter not in attributes]
        else:
            self.inputs, constants = _specs_of(name_inputs(options["inputs"], parameters))
        # The parameters that take the inputs.
        self.arguments = names = list(dict.fromkeys(spec.parameter for spec in self.inputs))
        attributes = {name: [value] for name, value in constants.items()} | attributes
        self.attributes = _attributes_of(parameters, names, attributes)
        # An input that comes after an attribute has to go by its name.
        leading = [param.name for param in parameters if is_positional(param)]
        self._by_name = [
            n
            for i, n in enumerate(names)
            if leading[i : i + 1] != [n] and any(param.name == n for param in parameters)
        ]

        weights = list(getattr(reference, "parameters", list)())
        examples = [spec.example for spec in self.inputs if spec.example is not None]
        self.device = next((tensor.device for tensor in [*examples, *weights]), "cpu")
        self.main = self._choose_main()
        self.dtypes, self.usual_dtypes = self._choose_types(weights)
        self.dimensions = self._dimensions(dims)
        self.invariant: str = options.get("invariant") or ""
        self.backward = self._differentiated(options.get("backward") or False)

    def _choose_main(self) -> InputSpec:
        """The input whose type is T."""
        required = [
            spec
            for spec in self.inputs
            if not spec.given.optional and spec.name not in self._statistics and not spec.plain
        ]
        if not required:
            raise Error("a definition needs an input that is not optional")
        return min(required, key=lambda spec: (spec.dtype is not None, spec.dtype not in FLOATS))

    def _choose_types(self, weights: Sequence[Any]) -> tuple[list[str], list[str]]:
        """Gives the types that T may be, and those that are swept by default."""
        fixed = self.main.dtype
        if fixed is None:
            of_weights = [short_name(dtype_text(weight.dtype)) for weight in weights[:1]]
            if self.function is not None and self.function.default_dtype:
                return list(FLOATS), [self.function.default_dtype]
            return list(FLOATS), of_weights or list(FLOATS[:3])
        for spec in self.inputs:
            if spec is self.main or (spec.dtype == fixed and spec.has_own_type):
                spec.dtype = None
        is_convertible = self.main.has_own_type and fixed in FLOATS
        return list(FLOATS) if is_convertible else [fixed], [fixed]

    def _dimensions(self, dims: dict[str, object]) -> list[Any]:
        if self.function is not None:
            shape = enumerate(self.main.drawn_shape or ())
            return self.function.dimensions or [dimension(f"axis{n}", size) for n, size in shape]
        names = list(
            dict.fromkeys(n for spec in self.inputs for axis in spec.axes for n in axis.names)
        )
        if unknown := [name for name in dims if name not in names]:
            known = ", ".join(names) or "all fixed"
            raise Error(f"dims has {unknown[0]!r}, but the inputs' dimensions are {known}")
        if not names:
            # The shape in a case's id is then the main input's.
            dims = {f"axis{position}": size for position, size in enumerate(self.main.shape({}))}
            names = list(dims)
            self.main.axes = [Extent(name) for name in names]
        return [dimension(name, dims.get(name)) for name in names]

    def _differentiated(self, backward: bool | Sequence[str]) -> list[str]:
        floats = [
            spec.name
            for spec in self.inputs
            if (spec.dtype or self.dtypes[0]) in FLOATS and not spec.plain
        ]
        if isinstance(backward, bool):
            return [name for name in floats if backward and name not in self._statistics]
        names = [backward] if isinstance(backward, str) else list(backward)
        if unknown := [name for name in names if name not in floats]:
            known = ", ".join(floats)
            raise Error(f"backward has {unknown[0]!r}, but the floating-point inputs are {known}")
        return names

    def free_dimensions(self) -> list[str]:
        return [dim.name for dim in self.dimensions if len(dim.sizes) != 1]

    def usual_sizes(self) -> dict[str, int]:
        return sizes_from(self.dimensions, 36, 12)

    def floats_in(self, dtype: str) -> list[InputSpec]:
        """The inputs that are floating-point tensors where T is `dtype`."""
        return [spec for spec in self.inputs if is_float(spec.dtype or dtype) and not spec.plain]

    def decode(self, held: Mapping[str, Any], dtype: str) -> dict[str, Any]:
        return {spec.name: spec.decode(held[spec.name], dtype) for spec in self.attributes}

    def call(
        self,
        function: Callable[..., object],
        tensors: Mapping[str, Any],
        attributes: Mapping[str, Any],
    ) -> object:
        """An optional input that is left out is None."""
        arguments: dict[str, Any] = {}
        for spec in self.inputs:
            value = tensors.get(spec.name)
            if spec.member is not None:
                value = (*arguments.get(spec.parameter, ()), value)
            arguments[spec.parameter] = value
        by_name = {name: arguments.pop(name) for name in self._by_name}
        return function(*arguments.values(), **by_name, **attributes)

    @staticmethod
    def name_results(returned: object) -> dict[str, Any]:
        """A tuple among them is several, as `out1_0` and `out1_1`. An int becomes a tensor."""
        values = returned if isinstance(returned, tuple | list) else [returned]
        by_position = {f"out{position}": value for position, value in enumerate(values)}
        results = {}
        for outer, group in (returned if isinstance(returned, Mapping) else by_position).items():
            for name, value in members_of(outer, group).items():
                if type(value) is int:
                    value = named("torch").module.tensor(value)
                if value is not None and not hasattr(value, "shape"):
                    kind = type(value).__name__
                    raise Error(f"it returned a {kind} as {name}, and not a tensor")
                results[name] = value
        return {name: value for name, value in results.items() if value is not None}
