"""Finds the operator that a run is about, and names a user's callables."""

import os
import re
import sys
from collections.abc import Callable
from typing import Any

from .. import _core
from .._define.definition import Definition, define

Function = Callable[..., object]
_OPTIONS_OF_DEFINE = ("inputs", "dims", "allow", "invariant", "workloads")


def is_module(function: object) -> bool:
    return "torch" in sys.modules and isinstance(function, sys.modules["torch"].nn.Module)


def plain(function: Function) -> Function:
    if "torch" not in sys.modules:
        return function
    from .._call.torch.callables import plain_function

    return plain_function(function)


def name_of(function: Any, otherwise: str) -> str:
    """Gives the name by which its user probably knows the function."""
    if plain(function) is not function:
        from .._call.torch.callables import autograd_class_of, operator_of

        owner = autograd_class_of(function)
        return (
            f"{owner.__name__}.apply"
            if owner
            else f"torch.ops.{operator_of(function).overloadpacket}"
        )
    name: str = getattr(function, "__name__", "module" if is_module(function) else "")
    return name if name.isidentifier() else otherwise


def operator_of(
    op: object, function: Function, options: dict[str, Any]
) -> tuple[str | Definition, dict[str, str]]:
    """Takes the options of `define` out, and adds those that a module implies.

    Also gives the arguments that name the operator in a replay.
    """
    given = {key: options.pop(key) for key in _OPTIONS_OF_DEFINE if key in options}
    if "reference" not in options:
        if isinstance(op, Definition) and "backward" in options:
            given["backward"] = True
        if given:
            raise TypeError(f"{next(iter(given))} is an option of define, and goes with reference=")
        if not isinstance(op, str | Definition):
            raise TypeError(
                f"op is one operator's name or a Definition, not {op!r}"
                "; a function goes in reference="
            )
        if isinstance(op, Definition):
            return op, {"op": "op"}
        built_in = _core.operator(op)
        if is_module(function):
            from .._define.modules import imply_cases

            imply_cases(function, built_in, options)
        return built_in.name, {"op": repr(built_in.name)}
    if op is not None:
        raise TypeError("give op or reference, and not both")
    given |= {key: options.pop(key) for key in ("backward", "attributes") if key in options}
    reference = options.pop("reference")
    # Tensors and functions are left to the user's own variables.
    name = "reference" if is_module(reference) else name_of(reference, "reference")
    if isinstance(reference, str | os.PathLike):
        name = repr(os.fspath(reference))
    spelled = {"reference": name} | {
        key: key if re.search(r"tensor\(|<", repr(value)) else repr(value)
        for key, value in given.items()
    }
    if callable(given.get("inputs")):
        spelled["inputs"] = name_of(given["inputs"], "inputs")
    if is_module(function):
        from .._define.modules import define_for

        return define_for(function, reference, given, options), spelled
    return define(reference, **given), spelled
