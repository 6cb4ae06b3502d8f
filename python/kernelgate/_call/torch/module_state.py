"""An nn.Module's parameters and buffers, and the module as a function of them."""

import contextlib
import ctypes
import inspect
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from inspect import Parameter, Signature
from typing import Any

import torch

from ..conventions import SYNONYMS, is_positional, is_variadic
from .callables import Function, with_signature

# The path and the tensor of each, under a name that an argument may have.
State = dict[str, tuple[str, Any]]


def uncompiled(module: Any) -> Any:
    return getattr(module, "_orig_mod", module)


def forward_parameters(module: Any) -> list[Parameter]:
    return list(inspect.signature(uncompiled(module).forward).parameters.values())


def _argument_name(path: str) -> str:
    return re.sub(r"^(?=\d)", "layer", path.removeprefix("_orig_mod.")).replace(".", "_")


def is_idle(tensor: Any) -> bool:
    """A new norm's ones and zeros have no effect, so a kernel may ignore them unseen."""
    return bool(
        tensor.is_floating_point()
        and tensor.numel() > 0
        and any((tensor == value).all() for value in (0, 1))
    )


def weights_of(module: Any) -> State:
    return {_argument_name(path): (path, weight) for path, weight in module.named_parameters()}


def statistics_of(module: Any) -> State:
    """The buffers that training or a checkpoint fills. A mask or a table of angles is not one."""
    saved = uncompiled(module).state_dict()
    return {
        _argument_name(path): (path, buffer)
        for path, buffer in module.named_buffers()
        if path.removeprefix("_orig_mod.") in saved
        and (is_idle(buffer) or path.rpartition(".")[2] in ("running_mean", "running_var"))
    }


@contextlib.contextmanager
def idle_state_varied(modules: Sequence[Any]) -> Iterator[list[str]]:
    """Gives the paths of the first module's idle tensors, which have other values for the time.

    The other modules' idle tensors of the same names get the same values.
    """
    states = [
        {
            name: entry
            for name, entry in (weights_of(module) | statistics_of(module)).items()
            if is_idle(entry[1])
        }
        for module in modules
    ]
    with contextlib.ExitStack() as restoring:
        varied: set[int] = set()
        for name in states[0]:
            for tensor in (state[name][1].detach() for state in states if name in state):
                if tensor.data_ptr() in varied:
                    continue
                varied.add(tensor.data_ptr())
                restoring.callback(tensor.copy_, tensor.clone())
                generator = torch.Generator().manual_seed(zlib.crc32(name.encode()))
                tensor.add_((0.25 + torch.rand(tensor.shape, generator=generator)).to(tensor))
        yield [path for path, _ in states[0].values()]


def settings_of(module: Any) -> dict[str, float]:
    """Gives the module's fields that an operator takes as attributes, such as `eps`."""
    names = {*SYNONYMS, *SYNONYMS.values()}
    fields = vars(uncompiled(module)).items()
    return {name: value for name, value in fields if name in names and isinstance(value, float)}


def _has_changed(copy: Any, original: Any) -> bool:
    return copy is not original and not copy.allclose(original, rtol=0, atol=0, equal_nan=True)


def module_function(module: Any, weights: Sequence[str], settings: Mapping[str, float]) -> Function:
    """It takes `weights` in place of the module's own parameters or statistics of those names, and
    declines other sizes and settings."""
    held = weights_of(module) | statistics_of(module)
    forward = forward_parameters(module)
    leading = [param for param in forward if is_positional(param) and param.default is param.empty]
    keywords = [
        param.replace(kind=param.KEYWORD_ONLY)
        for param in forward
        if param not in leading and not is_variadic(param)
    ]
    taken = {param.name for param in forward}
    settings = {name: value for name, value in settings.items() if name not in taken}
    parameters = [
        *leading,
        *(Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in weights),
        *keywords,
        *(Parameter(name, Parameter.KEYWORD_ONLY, default=settings[name]) for name in settings),
    ]
    signature = Signature(parameters)

    def function(*args: object, **kwargs: object) -> object:
        given = signature.bind(*args, **kwargs).arguments
        for name, value in settings.items():
            if given.pop(name, value) not in (value, ctypes.c_float(value).value):
                raise NotImplementedError(f"the module's {name} is {value}")
        supplied = {}
        for name in weights:
            (path, weight), tensor = held[name], given.pop(name)
            if tensor is None or tensor.numel() != weight.numel():
                raise NotImplementedError(f"the module's {name} has shape {tuple(weight.shape)}")
            supplied[path] = (
                tensor if tensor.shape == weight.shape else tensor.reshape(weight.shape)
            )
        # No module holds a vector with gaps, and PyTorch's batch norm misreads one.
        dense = {
            path: tensor.contiguous() if tensor.dim() == 1 else tensor
            for path, tensor in supplied.items()
        }
        # A batch norm would otherwise carry its statistics from one call to the next.
        state = {path: buffer.clone() for path, buffer in module.named_buffers()} | dense
        tensors = tuple(given.pop(param.name) for param in leading)
        returned = torch.func.functional_call(module, state, tensors, given)
        for path, tensor in supplied.items():
            # An update of a statistic may have gone to a newly assigned buffer, or to the copy.
            if state[path] is not dense[path] or _has_changed(dense[path], tensor):
                tensor.copy_(state[path].detach())
        return returned

    return with_signature(function, parameters)
