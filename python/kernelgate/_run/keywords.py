"""The keywords of `verify`, `bench` and `compare`, and the engine's options that they set."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

from .. import _core
from .._call.arguments import attribute_text, dtype_text
from .._core import Command
from .._define.definition import DefineOptions, Definition
from .options import Path, each, make_options, names_of


class FunctionKeywords(DefineOptions, total=False):
    """The keywords that are about a Python function. The rest come from the engine's table."""

    framework: Literal["numpy", "torch", "paddle", "jax"] | None
    device: str | None
    in_place: bool
    isolate: bool | None
    # In place of `op`. The options of `define` go with it.
    reference: Callable[..., object] | Path | None


class VerifyKeywords(FunctionKeywords, total=False):
    layouts: bool | None


def checked(command: Command, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Refuses an unknown keyword, and drops those that are None."""
    declared = VerifyKeywords if command == Command.verify else FunctionKeywords
    known = [*declared.__annotations__, *names_of(command)]
    if unknown := [name for name in keywords if name not in known]:
        raise TypeError(f"unknown option {unknown[0]!r}; choose from {', '.join(known)}")
    return {name: value for name, value in keywords.items() if value is not None}


def _shape_texts(given: object) -> list[str]:
    """The keyword is one shape or several. The engine reads each, and names a bad one."""
    shapes = each("shape", given)
    if shapes and not any(isinstance(item, Iterable) for item in shapes):
        shapes = [shapes]
    return ["x".join(map(str, each("shape", shape))) for shape in shapes]


def _require_seconds(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not value > 0:
        raise _core.Error(f"{name} takes a number of seconds above 0, or math.inf, not {value!r}")


def engine_options(
    command: Command, op: str | Definition, keywords: Mapping[str, Any]
) -> _core.Options:
    if "timeout" in keywords and not keywords.get("isolate"):
        raise _core.Error("timeout needs isolate=True, since only a worker can be stopped")
    values = {name: keywords[name] for name in names_of(command) if name in keywords}
    for name, value in values.items():
        if _core.option_named(name).value_name == "SECONDS":
            _require_seconds(name, value)
    # A function is seldom meant for integers, so it gets them only when they are named.
    usual = ["f32", "f64", "f16", "bf16"] if isinstance(op, str) else op._interface.usual_dtypes
    dtypes = values.get("dtype", None if {"case", "files"} & values.keys() else usual)
    attributes = keywords.get("attributes", {})
    spelled = {
        "dtype": list(map(dtype_text, each("dtype", dtypes))),
        "shape": _shape_texts(values.get("shape")),
        "attr": [f"{name}={attribute_text(value)}" for name, value in attributes.items()],
    }
    values |= {name: texts for name, texts in spelled.items() if texts}
    options = make_options(command, **values)
    options.dtypes_are_named = "dtype" in keywords
    return options
