"""The names that frameworks and kernel libraries give to the built-in operators' arguments."""

import inspect
import math
from collections.abc import Callable
from inspect import Parameter
from typing import Any

from .._core import Operator

# Maps each conventional name, in lower case, to ours.
SYNONYMS = {
    "weight": "scale",
    "w": "scale",
    "gamma": "scale",
    "beta": "bias",
    "b": "bias",
    "eps": "epsilon",
    "variance_epsilon": "epsilon",
    "target": "labels",
}
# PyTorch's form of an axis attribute: the sizes from that axis on, which the weights have too.
_ROW_SHAPE = "normalized_shape"


def our_name(name: str) -> str:
    return SYNONYMS.get(name.lower(), name.lower())


def is_variadic(param: Parameter) -> bool:
    return param.kind in (param.VAR_POSITIONAL, param.VAR_KEYWORD)


def is_positional(param: Parameter) -> bool:
    return param.kind <= param.POSITIONAL_OR_KEYWORD


def _translation(parameters: list[Parameter], op: Operator) -> dict[str, str]:
    """Maps each parameter that has a conventional name, such as `gamma`, to ours."""
    ours = [spec.name for spec in op.inputs + op.attributes + op.outputs]
    free = [name for name in ours if all(param.name != name for param in parameters)]
    found = {}
    for position, param in enumerate(parameters):
        if param.name in ours or is_variadic(param) or param.kind == param.POSITIONAL_ONLY:
            continue
        synonyms = (name for name in free if our_name(name) == our_name(param.name))
        name = op.axis_attribute if param.name == _ROW_SHAPE else next(synonyms, "")
        if position == 0 and name not in free and param.default is param.empty:
            name = op.inputs[0].name
        if name in free:
            free.remove(name)
            found[param.name] = name
    return found


def under_our_names(function: Callable[..., object], op: Operator) -> Callable[..., object]:
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:
        return function
    names = _translation(parameters, op)
    # A function with **kwargs already takes our names.
    if not names or any(param.kind == param.VAR_KEYWORD for param in parameters):
        return function
    theirs = {our: their for their, our in names.items()}
    main, *others = (spec.name for spec in op.inputs)
    axis = op.axis_attribute if _ROW_SHAPE in names else None

    def renamed(**arguments: Any) -> object:
        if axis is not None:
            row = arguments[axis] = list(arguments[main].shape[arguments[axis] :])
            for name in others if len(row) > 1 else ():
                if tuple(getattr(arguments.get(name), "shape", ())) == (math.prod(row),):
                    arguments[name] = arguments[name].reshape(row)
        return function(**{theirs.get(name, name): value for name, value in arguments.items()})

    renamed.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [param.replace(name=names.get(param.name, param.name)) for param in parameters]
    )
    return renamed
