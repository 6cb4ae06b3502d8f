"""The options of `verify`, `bench` and `compare`, and what the engine makes of them."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict

from .. import _core
from .._call.arguments import attribute_text, dtype_text
from .._define.definition import Allow, Definition
from .engine import Options, Path


class SharedOptions(TypedDict, total=False):
    framework: Literal["numpy", "torch", "paddle", "jax"] | None
    device: str | None
    in_place: bool
    name: str | None
    dtype: object
    shape: int | Sequence[int] | Sequence[Sequence[int]] | None
    case: str | Sequence[str] | None
    profile: Literal["smoke", "quick", "full", "huge"] | None
    level: Literal["strict", "standard"] | None
    seed: int | None
    shard: str | None
    isolate: bool | None
    timeout: float | None
    unchecked: str | Sequence[str] | None
    # In place of `op`: a reference, and the options of `define`.
    reference: Callable[..., object] | None
    inputs: Sequence[Any] | Mapping[str, Any] | None
    dims: Mapping[str, int | Sequence[int] | Callable[[int], object]] | None
    attributes: Mapping[str, object] | None
    backward: bool | Sequence[str] | None
    allow: Allow | Sequence[Allow] | None


class VerifyOptions(SharedOptions, total=False):
    layouts: bool | None
    budget: float | None
    files: Path | Iterable[Path] | None
    baseline: Path | None
    failures: Path | None


class BenchOptions(SharedOptions, total=False):
    threads: int | None


class CompareOptions(SharedOptions, total=False):
    min_effect: float | None


def checked(options: Mapping[str, Any], known: type) -> dict[str, Any]:
    for name in options:
        if name not in known.__annotations__:
            raise TypeError(
                f"unknown option {name!r}; choose from {', '.join(known.__annotations__)}"
            )
    return {name: value for name, value in options.items() if value is not None}


def each(options: Mapping[str, Any], name: str) -> list[Any]:
    """An option that takes one value or several."""
    if name not in options:
        return []
    value = options[name]
    values = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not values:
        raise _core.Error(f"{name} is empty, so there is nothing to check")
    return values


def _shape_texts(options: Mapping[str, Any]) -> list[str]:
    """The option is one shape or several. The program reads each, and names a bad one."""
    given = each(options, "shape")
    if given and not any(isinstance(item, Iterable) for item in given):
        given = [given]
    return [
        one if isinstance(one, str) else "x".join(map(str, each({"shape": one}, "shape")))
        for one in given
    ]


def _seconds(options: Mapping[str, Any], name: str) -> float:
    value = options[name]
    if isinstance(value, bool) or not isinstance(value, int | float) or not value > 0:
        raise _core.Error(f"{name} takes a number of seconds above 0, or math.inf, not {value!r}")
    return float(value)


def _timeout(options: Mapping[str, Any]) -> float:
    if "timeout" not in options:
        return 0
    if not options.get("isolate"):
        raise _core.Error("timeout needs isolate=True, since only a worker can be stopped")
    return _seconds(options, "timeout")


def engine_options(task: _core.Task, op: str | Definition, options: Mapping[str, Any]) -> Options:
    # A function is seldom meant for integers, so it gets them only when they are named.
    usual = ["f32", "f64", "f16", "bf16"] if isinstance(op, str) else op._interface.usual_dtypes
    dtypes = each(options, "dtype") or ([] if {"case", "files"} & options.keys() else usual)
    attributes = options.get("attributes", {})
    return Options(
        operators=[op if isinstance(op, str) else op.name],
        dtypes=[dtype_text(dtype) for dtype in dtypes],
        dtypes_are_named="dtype" in options,
        shapes=_shape_texts(options),
        case_ids=[os.fspath(case) for case in each(options, "case")],
        case_files=each(options, "files"),
        attributes=[f"{name}={attribute_text(value)}" for name, value in attributes.items()],
        profile=str(options.get("profile", "full" if task == _core.Task.bench else "quick")),
        shard=str(options.get("shard", "1/1")),
        budget=_seconds(options, "budget") if "budget" in options else None,
        timeout=_timeout(options),
        unchecked=each(options, "unchecked"),
        min_effect=options.get("min_effect"),
        layouts=bool(options.get("layouts", True)),
        level=str(options.get("level", "")) or None,
        seed=options.get("seed", 0),
        threads=options.get("threads"),
        baseline=str(options.get("baseline", "")),
        failures_folder=str(options.get("failures", "")),
    )
