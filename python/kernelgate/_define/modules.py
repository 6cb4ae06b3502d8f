"""An nn.Module as a kernel. Its weights are replaced by the case's, and its sizes stay its own."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from .._call.conventions import our_name
from .._call.torch.module_state import (
    State,
    forward_parameters,
    module_function,
    settings_of,
    statistics_of,
    uncompiled,
    weights_of,
)
from .._core import Error, Operator
from .definition import Definition, define
from .inputs import Input
from .interface import name_inputs, parameters_of

# Row counts: one, a ragged few, and more than a block.
_ROWS = (1, 7, 131)
# With more, the weights stay constants unless they need gradients, and the sweep stays short.
_MOST_INPUTS = 12


def _weights_for(module: Any, inputs: Sequence[str]) -> dict[str, str]:
    """The weight or statistic for each input beyond those of `forward`: by name, or in order."""
    state = [*weights_of(module), *statistics_of(module)]
    forward = forward_parameters(module)
    if any(param.kind == param.VAR_POSITIONAL for param in forward):
        return {}
    taken = [
        param.name for param in forward if param.default is param.empty or param.name in inputs
    ]
    further = inputs[len(taken) :]
    if set(further) <= set(state):
        return {name: name for name in further}
    # The optional parameters of `forward` may take them.
    is_whole = len(further) in (len(state), len(weights_of(module)))
    return dict(zip(further, state, strict=False)) if is_whole else {}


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


def _dimensions_of(tensor: Any) -> str:
    return " ".join(map(str, tensor.shape))


def _statistic_input(name: str, tensor: Any, swept: set[Any]) -> Input:
    """`swept` has the types of the weights. A statistic that is wider than those stays so."""
    is_positive = name.endswith("running_var") or bool((tensor == 1).all())
    return Input(
        _dimensions_of(tensor),
        dtype=tensor.dtype if swept and tensor.dtype not in swept else None,
        range=(0, math.inf) if is_positive else None,
    )


def _with_state_as_inputs(
    reference: Any, inputs: Any, statistics: State
) -> tuple[Callable[..., object], Any]:
    given = list(inputs.values() if isinstance(inputs, Mapping) else inputs)
    has_examples = any(
        isinstance(item, torch.Tensor) and item.is_floating_point() for item in given
    )
    swept = {weight.dtype for weight in reference.parameters()}
    further = {
        name: weight if has_examples else _dimensions_of(weight)
        for name, (_, weight) in weights_of(reference).items()
    } | {name: _statistic_input(name, buffer, swept) for name, (_, buffer) in statistics.items()}
    function = module_function(reference, list(further), {})
    function.__name__ = type(reference).__name__
    vars(function)["statistics"] = list(statistics)
    if isinstance(inputs, Mapping):
        return function, {**inputs, **further}
    return function, [*given, *further.values()]


def _sizes_of_weights(module: Any, reference: Any, inputs: Any) -> dict[str, int]:
    """Gives the size of each named dimension that the module's weights have."""
    named = name_inputs(inputs, parameters_of(reference))
    state = weights_of(module) | statistics_of(module)
    sizes: dict[str, int] = {}
    for name, weight in _weights_for(module, list(named)).items():
        text = named[name].dimensions if isinstance(named[name], Input) else named[name]
        if isinstance(text, str):
            axes = zip(text.split(), state[weight][1].shape, strict=False)
            sizes |= {axis: size for axis, size in axes if axis.isidentifier()}
    return sizes


def _shapes_of(state: State) -> list[tuple[int, ...]]:
    return sorted(tuple(tensor.shape) for _, tensor in state.values())


def _state_as_inputs(module: Any, reference: Any, given: dict[str, Any]) -> State | None:
    """The statistics that become inputs of both modules with the weights; None if nothing does."""
    weights, statistics = weights_of(reference), statistics_of(reference)
    room = _MOST_INPUTS - len(given["inputs"]) - len(weights) - bool(given.get("backward"))
    if len(statistics) > room or _shapes_of(statistics) != _shapes_of(statistics_of(module)):
        statistics = {}
    are_alike = room >= 0 and _shapes_of(weights) == _shapes_of(weights_of(module))
    return statistics if (weights or statistics) and (are_alike or given.get("backward")) else None


def define_for(
    module: Any, reference: Any, given: dict[str, Any], options: dict[str, Any]
) -> Definition:
    """`define(reference, **given)`, fitted to the module that is to be checked."""
    if not callable(reference) or not isinstance(given.get("inputs"), Mapping | list | tuple):
        return define(reference, **given)
    is_module = isinstance(reference, torch.nn.Module)
    if is_module and (statistics := _state_as_inputs(module, reference, given)) is not None:
        # As constants, the weights would have one value each, and no gradients to check.
        _, first = next(iter((weights_of(reference) | statistics).values()))
        options.setdefault("dtype", first.dtype)
        reference, given["inputs"] = _with_state_as_inputs(reference, given["inputs"], statistics)
    given["dims"] = _sizes_of_weights(module, reference, given["inputs"]) | dict(
        given.get("dims", {})
    )
    return define(reference, **given)
