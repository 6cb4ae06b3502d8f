"""Autograd functions, torch.ops operators and modules, as plain functions with signatures."""

import ctypes
import inspect
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter, Signature
from typing import Any

import torch

from .._conventions import SYNONYMS

Function = Callable[..., object]


def _signed(function: Any, parameters: Sequence[Parameter]) -> Function:
    function.__signature__ = Signature(parameters)
    signed: Function = function
    return signed


def _by_position(target: Function, parameters: Sequence[Parameter]) -> Function:
    """It passes no more arguments than it must, since `backward` owes a gradient for each."""
    signature = Signature(parameters)

    def function(*args: object, **kwargs: object) -> object:
        bound = signature.bind(*args, **kwargs)
        is_needed = False
        for one in reversed(parameters):
            if one.kind == one.POSITIONAL_OR_KEYWORD:
                is_needed = is_needed or one.name in bound.arguments
                if is_needed:
                    bound.arguments.setdefault(one.name, one.default)
        return target(*bound.args, **bound.kwargs)

    return _signed(function, parameters)


def autograd_class_of(function: Any) -> Any:
    """Of such a class or its `apply`; None for anything else."""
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
            one.name,
            Parameter.KEYWORD_ONLY if one.kwarg_only else Parameter.POSITIONAL_OR_KEYWORD,
            default=one.default_value if one.has_default_value() else Parameter.empty,
        )
        for one in operator_of(function)._schema.arguments
    ]
    return _by_position(function, parameters)


def uncompiled(module: Any) -> Any:
    return getattr(module, "_orig_mod", module)


def forward_parameters(module: Any) -> list[Parameter]:
    return list(inspect.signature(uncompiled(module).forward).parameters.values())


def weights_of(module: Any) -> dict[str, tuple[str, Any]]:
    """The path and the tensor of each parameter, under a name that an argument may have."""
    return {
        re.sub(r"^(?=\d)", "layer", path.removeprefix("_orig_mod.")).replace(".", "_"): (path, one)
        for path, one in module.named_parameters()
    }


def uniform_weights(module: Any) -> dict[str, Any]:
    """Those of one value throughout. A new norm's ones and zeros have no effect to check."""
    return {
        path: one
        for path, one in module.named_parameters()
        if one.is_floating_point() and one.numel() > 0 and one.min() == one.max()
    }


def warn_of_idle_weights(reference: Any) -> None:
    if not isinstance(reference, torch.nn.Module):
        return
    uniform = uniform_weights(reference).items()
    if idle := [path for path, one in uniform if one.min().item() in (0, 1)]:
        warnings.warn(
            f"only ones or zeros are in the reference's {', '.join(idle)}: a kernel that ignores"
            " them may pass, so give them random values",
            stacklevel=3,
        )


def settings_of(module: Any) -> dict[str, float]:
    """What it keeps that an operator takes as an attribute, such as `eps`."""
    own = vars(uncompiled(module))
    names = {*SYNONYMS, *SYNONYMS.values()}
    return {name: own[name] for name in own if name in names and isinstance(own[name], float)}


def module_function(module: Any, weights: Sequence[str], settings: Mapping[str, float]) -> Function:
    """It takes `weights` in place of the module's own, and declines other sizes and settings."""
    own = weights_of(module)
    forward = forward_parameters(module)
    leading = [
        one for one in forward if one.kind <= one.POSITIONAL_OR_KEYWORD and one.default is one.empty
    ]
    keywords = [
        one.replace(kind=one.KEYWORD_ONLY)
        for one in forward
        if one not in leading and one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)
    ]
    settings = {
        name: value for name, value in settings.items() if all(one.name != name for one in forward)
    }
    parameters = [
        *leading,
        *(Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in weights),
        *keywords,
        *(Parameter(name, Parameter.KEYWORD_ONLY, default=own) for name, own in settings.items()),
    ]
    signature = Signature(parameters)

    def function(*args: object, **kwargs: object) -> object:
        given = signature.bind(*args, **kwargs).arguments
        for name, value in settings.items():
            if given.pop(name, value) not in (value, ctypes.c_float(value).value):
                raise NotImplementedError(f"the module's {name} is {value}")
        # A batch norm would otherwise carry its statistics from one call to the next.
        state = {path: buffer.clone() for path, buffer in module.named_buffers()}
        for name in weights:
            (path, weight), tensor = own[name], given.pop(name)
            if tensor is None or tensor.numel() != weight.numel():
                raise NotImplementedError(f"the module's {name} has shape {tuple(weight.shape)}")
            state[path] = tensor if tensor.shape == weight.shape else tensor.reshape(weight.shape)
        tensors = tuple(given.pop(one.name) for one in leading)
        return torch.func.functional_call(module, state, tensors, given)

    return _signed(function, parameters)


def plain_function(function: Function) -> Function:
    """Anything but an autograd function or an operator comes back as it is."""
    if (owner := autograd_class_of(function)) is not None:
        return _autograd_function(owner)
    return function if operator_of(function) is None else _operator_function(function)
