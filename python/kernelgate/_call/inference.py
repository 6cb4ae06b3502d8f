"""Which framework a function is written for, when its user does not say."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from .._core import Error

# JAX is never inferred, since its programs use NumPy beside it.
NAMES = ("numpy", "torch", "paddle")


def _packages_of(values: Iterable[object]) -> set[str]:
    """The frameworks that these modules, functions, classes and annotations belong to."""
    paths = (
        value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None)
        for value in values
    )
    return {path.partition(".")[0] for path in paths if isinstance(path, str)} & set(NAMES)


def _clues(function: Any) -> Iterator[set[str]]:
    """The surest first: its annotations, the names that it uses, and those of its module."""
    while isinstance(function := inspect.unwrap(function), functools.partial):
        function = function.func
    parameters = inspect.signature(function).parameters.values()
    yield _packages_of(param.annotation for param in parameters)
    if inspect.isfunction(function := getattr(function, "__func__", function)):
        used = inspect.getclosurevars(function)
        yield _packages_of([*used.globals.values(), *used.nonlocals.values()])
        yield _packages_of(function.__globals__.values())


def infer_framework(function: Callable[..., object]) -> str:
    if "torch" not in sys.modules and "paddle" not in sys.modules:
        return "numpy"
    try:
        found = next(filter(None, _clues(function)), set())
    except ValueError:
        found = set()
    if len(found) != 1:
        choices = " or ".join(f"framework={name!r}" for name in sorted(found) or NAMES)
        raise Error(f"it is not clear whose tensors the function takes; give {choices}")
    return found.pop()
