"""How a reference and its kernels are called: the inputs, dimensions and attributes."""

import ctypes
import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._call.arguments import dtype_text
from .._call.conventions import is_positional, is_variadic
from .._call.frameworks import named
from .._core import Error, short_name
from .inputs import Extent, Input, InputSpec, dimension

FLOATS = ("f32", "f16", "bf16", "f64", "e4m3", "e5m2")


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

    @property
    def usual(self) -> float:
        """Its first value, as a trace holds it."""
        return 0.0 if self.kind == "choice" else float(self.decode(self.values[0], "f32"))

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
            'inputs is a list with an entry for each tensor, such as ["M N", "N"], or a dict'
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
        inputs = name_inputs(options["inputs"], parameters)
        self.inputs = [_spec_of(name, given) for name, given in inputs.items()]
        names = list(inputs)
        self.attributes = _attributes_of(parameters, names, options.get("attributes") or {})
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
        self.dimensions = self._dimensions(dict(options.get("dims") or {}))
        self.backward = self._differentiated(options.get("backward") or False)

    def _choose_main(self) -> InputSpec:
        """The input whose type is T."""
        required = [
            spec
            for spec in self.inputs
            if not spec.given.optional and spec.name not in self._statistics
        ]
        if not required:
            raise Error("a definition needs an input that is not optional")
        return min(required, key=lambda spec: (spec.dtype is not None, spec.dtype not in FLOATS))

    def _choose_types(self, weights: Sequence[Any]) -> tuple[list[str], list[str]]:
        """Gives the types that T may be, and those that are swept by default."""
        fixed = self.main.dtype
        if fixed is None:
            of_weights = [short_name(dtype_text(weight.dtype)) for weight in weights[:1]]
            return list(FLOATS), of_weights or list(FLOATS[:3])
        for spec in self.inputs:
            if spec is self.main or (spec.dtype == fixed and spec.example is not None):
                spec.dtype = None
        is_convertible = self.main.example is not None and fixed in FLOATS
        return list(FLOATS) if is_convertible else [fixed], [fixed]

    def _dimensions(self, dims: dict[str, object]) -> list[Any]:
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
        floats = [spec.name for spec in self.inputs if (spec.dtype or self.dtypes[0]) in FLOATS]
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
        """Gives each dimension a different size, so that no trace confuses two of them."""
        return {
            dim.name: dim.rounded_up(36 + 12 * place) for place, dim in enumerate(self.dimensions)
        }

    def decode(self, held: Mapping[str, Any], dtype: str) -> dict[str, Any]:
        return {spec.name: spec.decode(held[spec.name], dtype) for spec in self.attributes}

    def call(
        self,
        function: Callable[..., object],
        tensors: Mapping[str, Any],
        attributes: Mapping[str, Any],
    ) -> object:
        """An optional input that is left out is None."""
        positional = [
            tensors.get(spec.name) for spec in self.inputs if spec.name not in self._by_name
        ]
        return function(
            *positional, **{name: tensors.get(name) for name in self._by_name}, **attributes
        )

    @staticmethod
    def name_results(returned: object) -> dict[str, Any]:
        values = returned if isinstance(returned, tuple | list) else [returned]
        by_position = {f"out{position}": value for position, value in enumerate(values)}
        results = returned if isinstance(returned, Mapping) else by_position
        for name, value in results.items():
            if value is not None and not hasattr(value, "shape"):
                raise Error(f"it returned a {type(value).__name__} as {name}, and not a tensor")
        return {name: value for name, value in results.items() if value is not None}
