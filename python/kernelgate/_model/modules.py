"""Finding a model's modules, standing in for their calls, and leaving them as they were."""

import contextlib
import functools
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import torch

from .._call.conventions import is_positional
from .._call.torch.module_state import forward_parameters

ROOT = "(root)"


def plain_path(path: str) -> str:
    """Without the levels that torch.compile adds."""
    return ".".join(part for part in path.split(".") if part != "_orig_mod") or ROOT


def modules_by_path(model: Any) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for path, module in model.named_modules(remove_duplicate=False):
        found.setdefault(plain_path(path), module)
    return found


def by_path(named: Callable[..., Any]) -> dict[str, Any]:
    """Takes a method such as `named_parameters`. A tied tensor has each of its paths."""
    return {plain_path(path): tensor for path, tensor in named(remove_duplicate=False)}


def buffers_of(module: Any) -> dict[str, Any]:
    return {plain_path(path): buffer for path, buffer in module.named_buffers()}


def device_of(module: Any) -> Any:
    """None if it has no tensors."""
    return next((tensor.device for tensor in [*module.parameters(), *module.buffers()]), None)


@dataclass(frozen=True)
class Convention:
    """How one call passed its arguments, which are kept by name."""

    positional: tuple[str, ...]

    @classmethod
    def of(cls, module: Any, count: int) -> "Convention":
        return cls(_positional_names(module, count))

    def named(self, args: Iterable[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        return dict(zip(self.positional, args, strict=True)) | dict(kwargs)

    def call(self, function: Callable[..., Any], arguments: Mapping[str, Any]) -> Any:
        keywords = {name: value for name, value in arguments.items() if name not in self.positional}
        return function(*(arguments[name] for name in self.positional), **keywords)


def _positional_names(module: Any, count: int) -> tuple[str, ...]:
    names: list[str] = []
    with contextlib.suppress(ValueError):  # A scripted module has no signature.
        names = [param.name for param in forward_parameters(module) if is_positional(param)]
    return (*names[:count], *(f"in{position}" for position in range(len(names), count)))


@contextlib.contextmanager
def preserved(model: Any) -> Iterator[None]:
    """Undoes each change to its modules' attributes, such as a cached table or a new hook."""
    tables = [
        table
        for module in model.modules()
        for table in (vars(module), *vars(module).values())
        if type(table) in (dict, OrderedDict)
    ]
    copies = list(map(dict, tables))
    try:
        yield
    finally:
        for table, earlier in zip(tables, copies, strict=True):
            table.clear()
            table.update(earlier)


@contextlib.contextmanager
def substituted(model: Any, tensors: Mapping[int, Any]) -> Iterator[None]:
    """The model has these in place of its parameters and buffers, which are given by their ids."""
    with preserved(model):
        for module in model.modules():
            for table in (module._parameters, module._buffers):
                for name, tensor in list(table.items()):
                    if id(tensor) in tensors:
                        table[name] = tensors[id(tensor)]
        yield


@contextlib.contextmanager
def intercepted(
    model: Any, modules: Iterable[Any], handle: Callable[..., Any]
) -> Iterator[dict[Any, Callable[..., Any]]]:
    """A call of one of the modules becomes handle(module, proceed, args, kwargs).

    `proceed` is the call as it was, with the module's hooks, and this yields it for each module.
    A hook could not stand in for a call, so this uses the place that `Module.compile` does.
    """

    def intercept(module: Any, proceed: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_compiling():
            return proceed(*args, **kwargs)
        return handle(module, proceed, args, kwargs)

    calls = {module: module._compiled_call_impl or module._call_impl for module in modules}
    with preserved(model):
        for module, proceed in calls.items():
            vars(module)["_compiled_call_impl"] = functools.partial(intercept, module, proceed)
        yield calls


def is_compiled(module: Any) -> bool:
    forward = vars(module).get("forward")
    return module._compiled_call_impl is not None or (
        "_orig_mod" in module._modules or hasattr(forward, "_torchdynamo_orig_callable")
    )
