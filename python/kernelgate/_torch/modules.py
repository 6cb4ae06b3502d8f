"""An nn.Module as a kernel. Its weights are replaced by the case's, and its sizes stay its own."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from .._conventions import our_name
from .._core import Error, Operator
from .._definition import Definition, define
from .._inputs import Input
from .._interface import name_inputs, parameters_of
from .callables import forward_parameters, module_function, settings_of, uncompiled, weights_of

# One, a ragged few, and more than a block of them.
_ROWS = (1, 7, 131)


def _weights_for(module: Any, inputs: Sequence[str]) -> dict[str, str]:
    """The weight for each input beyond those of `forward`: by name, or else in order."""
    own = list(weights_of(module))
    forward = forward_parameters(module)
    if any(one.kind == one.VAR_POSITIONAL for one in forward):
        return {}
    taken = [one.name for one in forward if one.default is one.empty or one.name in inputs]
    further = inputs[len(taken) :]
    if set(further) <= set(own):
        return {name: name for name in further}
    # The optional parameters of `forward` may take them.
    return dict(zip(further, own, strict=True)) if len(further) == len(own) else {}


def function_for(module: Any, op: str | Definition) -> Callable[..., object]:
    if isinstance(op, str):
        return module_function(module, list(weights_of(module)), settings_of(module))
    inputs = [spec.name for spec in op._interface.inputs]
    weights = list(_weights_for(module, inputs).values())
    return module_function(module, weights, settings_of(module)) if weights else module


def imply_cases(module: Any, op: Operator, options: dict[str, Any]) -> None:
    """Narrows a built-in operator's sweep to the row and the attributes that the module has."""
    if {"case", "files"} & options.keys():
        return
    names = [spec.name for spec in op.attributes]
    settings = {our_name(name): value for name, value in settings_of(module).items()}
    implied = {name: value for name, value in settings.items() if name in names}
    if implied:
        options["attributes"] = implied | dict(options.get("attributes", {}))
    shapes = [weight.shape for _, weight in weights_of(module).values()]
    row = getattr(uncompiled(module), "normalized_shape", shapes[0] if shapes else ())
    row = [row] if isinstance(row, int) else list(row)
    if len(row) > 1:
        raise Error(f"the module's rows have {len(row)} axes; check it with reference=")
    if row:
        options.setdefault("shape", [(rows, *row) for rows in _ROWS])


def _with_weights_as_inputs(reference: Any, inputs: Any) -> tuple[Callable[..., object], Any]:
    weights = {name: weight for name, (_, weight) in weights_of(reference).items()}
    given = list(inputs.values() if isinstance(inputs, Mapping) else inputs)
    further: dict[str, Any] = weights
    if not any(isinstance(one, torch.Tensor) and one.is_floating_point() for one in given):
        further = {name: " ".join(map(str, one.shape)) for name, one in weights.items()}
    function = module_function(reference, list(weights), {})
    function.__name__ = type(reference).__name__
    return function, {**inputs, **further} if isinstance(inputs, Mapping) else [
        *given,
        *further.values(),
    ]


def _sizes_of_weights(module: Any, reference: Any, inputs: Any) -> dict[str, int]:
    """Of the dimensions that the module's weights have."""
    named = name_inputs(inputs, parameters_of(reference))
    sizes: dict[str, int] = {}
    for name, weight in _weights_for(module, list(named)).items():
        text = named[name].dimensions if isinstance(named[name], Input) else named[name]
        if isinstance(text, str):
            axes = zip(text.split(), weights_of(module)[weight][1].shape, strict=False)
            sizes |= {axis: size for axis, size in axes if axis.isidentifier()}
    return sizes


def _shapes_of_weights(module: Any) -> list[tuple[int, ...]]:
    is_module = isinstance(module, torch.nn.Module)
    return sorted(tuple(one.shape) for one in module.parameters()) if is_module else []


def define_for(
    module: Any, reference: Any, own: dict[str, Any], options: dict[str, Any]
) -> Definition:
    """`define(reference, **own)`, fitted to the module that is to be checked."""
    if not callable(reference) or not isinstance(own.get("inputs"), Mapping | list | tuple):
        return define(reference, **own)
    shapes = _shapes_of_weights(reference)
    if shapes and (own.get("backward") or shapes == _shapes_of_weights(module)):
        # As constants, the weights would have one value each, and no gradients to check.
        options.setdefault("dtype", next(reference.parameters()).dtype)
        reference, own["inputs"] = _with_weights_as_inputs(reference, own["inputs"])
    own["dims"] = _sizes_of_weights(module, reference, own["inputs"]) | dict(own.get("dims", {}))
    return define(reference, **own)
