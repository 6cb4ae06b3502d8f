"""Autograd functions and torch.ops operators, as plain functions with signatures."""

import inspect
from collections.abc import Callable, Sequence
from inspect import Parameter, Signature
from typing import Any

import torch

Function = Callable[..., object]


def with_signature(function: Any, parameters: Sequence[Parameter]) -> Function:
    function.__signature__ = Signature(parameters)
    signed: Function = function
    return signed


def _by_position(target: Function, parameters: Sequence[Parameter]) -> Function:
    """It passes no more arguments than it must, since `backward` owes a gradient for each."""
    signature = Signature(parameters)

    def function(*args: object, **kwargs: object) -> object:
        bound = signature.bind(*args, **kwargs)
        is_needed = False
        for param in reversed(parameters):
            if param.kind == param.POSITIONAL_OR_KEYWORD:
                is_needed = is_needed or param.name in bound.arguments
                if is_needed:
                    bound.arguments.setdefault(param.name, param.default)
        return target(*bound.args, **bound.kwargs)

    return with_signature(function, parameters)


def autograd_class_of(function: Any) -> Any:
    """Gives the autograd.Function of such a class or of its `apply`, and otherwise None."""
    owner = function if isinstance(function, type) else getattr(function, "__self__", None)
    is_one = isinstance(owner, type) and issubclass(owner, torch.autograd.Function)
    return owner if is_one and (owner is function or function.__name__ == "apply") else None


def _autograd_function(owner: Any) -> Function:
    parameters = list(inspect.signature(owner.forward).parameters.values())
    takes_context = owner.setup_context is torch.autograd.Function.setup_context
    return _by_position(owner.apply, parameters[1:] if takes_context else parameters)


def operator_of(function: Any) -> Any:
    """The overload whose schema it has, if it is one of torch.ops or a custom_op."""
    if isinstance(function, torch._ops.OpOverloadPacket):
        names = function.overloads()
        return getattr(function, "default" if "default" in names else names[0])
    if isinstance(function, torch.library.CustomOpDef):
        return function._opoverload
    return function if isinstance(function, torch._ops.OpOverload) else None


def _operator_function(function: Function) -> Function:
    parameters = [
        Parameter(
            argument.name,
            Parameter.KEYWORD_ONLY if argument.kwarg_only else Parameter.POSITIONAL_OR_KEYWORD,
            default=argument.default_value if argument.has_default_value() else Parameter.empty,
        )
        for argument in operator_of(function)._schema.arguments
    ]
    return _by_position(function, parameters)


def plain_function(function: Function) -> Function:
    """Anything but an autograd function or an operator comes back as it is."""
    if (owner := autograd_class_of(function)) is not None:
        return _autograd_function(owner)
    return function if operator_of(function) is None else _operator_function(function)
