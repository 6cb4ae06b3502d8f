"""The program's `verify` and `bench`, on a Python function."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack

from . import _core
from ._arguments import attribute_text
from ._frameworks import named
from ._inference import infer_framework
from ._kernel import Kernel
from ._results import Results

Path = str | os.PathLike[str]


class SharedOptions(TypedDict, total=False):
    framework: Literal["numpy", "torch", "paddle"]
    device: Literal["cpu", "cuda"]
    in_place: bool
    name: str
    dtype: object
    shape: int | Sequence[int] | Sequence[Sequence[int]]
    case: str | Sequence[str]
    profile: Literal["smoke", "quick", "full", "huge"]
    level: Literal["strict", "standard"]
    seed: int


class VerifyOptions(SharedOptions, total=False):
    attributes: Mapping[str, float | str]
    files: Path | Iterable[Path]
    baseline: Path
    failures: Path


class BenchOptions(SharedOptions, total=False):
    threads: int


def verify(function: Callable[..., object], op: str, **options: Unpack[VerifyOptions]) -> Results:
    """Checks a function against the reference of operator `op`, on a sweep of cases.

    The function takes the operator's inputs and attributes by name, and returns its outputs in
    order or in a dict. It may raise NotImplementedError to decline a case; any other exception is
    that case's verdict. Raises Error for a bad request, or if nothing could be checked.
    """
    return _perform("verify", function, op, _checked(options, VerifyOptions))


def assert_correct(
    function: Callable[..., object], op: str, **options: Unpack[VerifyOptions]
) -> Results:
    """`verify`, but a failure raises AssertionError with the report."""
    __tracebackhide__ = True
    results = verify(function, op, **options)
    if not results:
        raise AssertionError(f"{op} failed the gate\n{results}")
    return results


def bench(function: Callable[..., object], op: str, **options: Unpack[BenchOptions]) -> Results:
    """Checks each case, and times those that pass beside our kernel and the roofline, in turn."""
    return _perform("bench", function, op, _checked(options, BenchOptions))


def perform(
    words: Sequence[Path],
    name: str,
    kernels: list[Kernel],
    spell_replay: Callable[[list[str]], str],
) -> Results:
    """Runs a command line on a backend of these kernels."""
    encoded = [os.fsencode(word) for word in words]
    on_gpu = any(kernel.on_gpu for kernel in kernels)
    is_watched = sys.stderr is not None and sys.stderr.isatty()
    # The sweep overflows on purpose.
    with named("numpy").module.errstate(all="ignore"):
        return Results(_core.perform(encoded, name, kernels, on_gpu, spell_replay, is_watched))


def _checked(options: Mapping[str, Any], known: type) -> dict[str, Any]:
    for name in options:
        if name not in known.__annotations__:
            raise TypeError(
                f"unknown option {name!r}; choose from {', '.join(known.__annotations__)}"
            )
    return {name: value for name, value in options.items() if value is not None}


def _each(options: Mapping[str, Any], name: str) -> list[Any]:
    """An option that takes one value or several."""
    if name not in options:
        return []
    value = options[name]
    values = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not values:
        raise _core.Error(f"{name} is empty, so there is nothing to check")
    return values


def _dtype_text(dtype: object) -> str:
    """A framework's own object for a type will do, such as numpy.float16 or torch.float16."""
    return getattr(dtype, "__name__", str(dtype)).rpartition(".")[2]


def _shape_texts(shape: Any) -> list[str]:
    if isinstance(shape, str | int):
        return [str(shape)]
    if all(hasattr(extent, "__index__") for extent in shape):
        return ["x".join(map(str, shape)) or "scalar"]
    return [text for one in shape for text in _shape_texts(one)]


def _flags(command: str, op: str, options: Mapping[str, Any]) -> list[Path]:
    # A function is seldom meant for integers, so it gets them only when they are named.
    dtypes = _each(options, "dtype") or (
        [] if {"case", "files"} & options.keys() else ["f32,f64,f16,bf16"]
    )
    pairs = [("op", op), *(("dtype", _dtype_text(dtype)) for dtype in dtypes)]
    pairs += [("case", case) for case in _each(options, "case")]
    if "shape" in options:
        pairs += [("shape", text) for text in _shape_texts(options["shape"])]
    for name, value in options.get("attributes", {}).items():
        pairs.append(("attr", f"{name}={attribute_text(value)}"))
    for name in ("profile", "level", "seed", "threads", "baseline"):
        if name in options:
            pairs.append((name, str(options[name])))
    if command == "verify":
        pairs.append(("failures", str(options.get("failures", ""))))
    words: list[Path] = [word for flag, value in pairs for word in (f"--{flag}", value)]
    return [*words, "--", *_each(options, "files")] if "files" in options else words


def _perform(
    command: str, function: Callable[..., object], op: str, options: Mapping[str, Any]
) -> Results:
    if not callable(function):
        raise TypeError(f"the first argument is the function to check, not {function!r}")
    device = options.get("device", "cpu")
    if device not in ("cpu", "cuda"):
        raise _core.Error(f"device must be 'cpu' or 'cuda', not {device!r}")
    framework = named(options.get("framework") or infer_framework(function))
    if device == "cuda" and framework.name == "numpy":
        raise _core.Error("numpy has no tensors on a GPU")
    kernel = Kernel(
        function, op, framework, in_place=options.get("in_place", False), on_gpu=device == "cuda"
    )
    own_name = getattr(function, "__name__", "")
    own_name = own_name if own_name.isidentifier() else "function"
    kept = {key: options[key] for key in ("device", "in_place") if key in options}

    def spell_replay(words: list[str]) -> str:
        source = {} if words[0] == "--case" else {"files": words.pop(0)}
        flags = dict(zip(words[::2], words[1::2], strict=True))
        source |= {key: flags[f"--{key}"] for key in ("case", "level") if f"--{key}" in flags}
        given = source | {"seed": int(flags.get("--seed", 0)), "framework": framework.name} | kept
        listed = ", ".join(f"{key}={value!r}" for key, value in given.items())
        return f"kernelgate.verify({own_name}, op={kernel.schema.name!r}, {listed})"

    name = options.get("name", re.sub(r"\W", "_", own_name, flags=re.ASCII)[:64])
    return perform([command, *_flags(command, op, options)], name, [kernel], spell_replay)
