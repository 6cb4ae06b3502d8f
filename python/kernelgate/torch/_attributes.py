"""What a recording assumes about each attribute that it reads, so that a later call can check."""

import inspect
from collections.abc import Mapping
from enum import Enum, auto
from typing import Any

import torch
from torch import Tensor, nn

# The names that lead from a module to an attribute, such as ("act_fn", "inplace").
Path = tuple[str, ...]


class Kind(Enum):
    MISSING = auto()
    CONSTANT = auto()
    METHOD = auto()
    VECTOR = auto()
    # A child with state, which a swapped module calls as the original did.
    PROJECTION = auto()
    # A child without state, whose work a kernel may take over.
    ACTIVATION = auto()
    # An activation whose call does more than its class's forward.
    HOOKED = auto()
    CONFIG = auto()
    OTHER = auto()


# An attribute's kind, and as much of its value as a recording depends on.
Assumption = tuple[Kind, Any]

_CONSTANTS = (type(None), int, float, str, Enum, torch.dtype)


def has_state(module: nn.Module) -> bool:
    return bool(module._parameters or module._buffers or module._modules)


def _is_hooked(module: nn.Module) -> bool:
    return bool(
        module._forward_hooks
        or module._forward_pre_hooks
        or module._backward_hooks
        or module._backward_pre_hooks
        or nn.modules.module._has_any_global_hook()
        or "forward" in vars(module)
        or type(module).__call__ is not nn.Module.__call__
    )


def assumption_about(owner: object, name: str) -> Assumption:
    value: Any = getattr(owner, name, Kind.MISSING)
    if value is Kind.MISSING:
        return Kind.MISSING, None
    if isinstance(value, nn.Module):
        if has_state(value):
            return Kind.PROJECTION, None
        return Kind.HOOKED if _is_hooked(value) else Kind.ACTIVATION, type(value)
    if isinstance(value, Tensor) and value.dim() == 1:
        return Kind.VECTOR, None
    if isinstance(value, _CONSTANTS) or inspect.isfunction(value) or _is_builtin_function(value):
        return Kind.CONSTANT, value
    if inspect.ismethod(value) and value.__self__ is owner:
        return Kind.METHOD, value.__func__
    return Kind.CONFIG if name == "config" else Kind.OTHER, None


def _is_builtin_function(value: object) -> bool:
    return inspect.isbuiltin(value) and (value.__self__ is None or inspect.ismodule(value.__self__))


def still_hold(assumptions: Mapping[Path, Assumption], module: nn.Module) -> bool:
    """An attribute's owner comes before it in `assumptions`, so each path can be followed."""
    for path, assumption in assumptions.items():
        owner = module
        for name in path[:-1]:
            owner = getattr(owner, name)
        if assumption_about(owner, path[-1]) != assumption:
            return False
    return True
