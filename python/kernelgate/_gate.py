"""`verify` and `bench`, on a Python function."""

import os
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack

from . import _core
from ._arguments import attribute_text
from ._engine import Options, Path, run
from ._frameworks import named
from ._inference import infer_framework
from ._kernel import Kernel
from ._results import Results


class SharedOptions(TypedDict, total=False):
    framework: Literal["numpy", "torch", "paddle"] | None
    device: Literal["cpu", "cuda"] | None
    in_place: bool
    name: str | None
    dtype: object
    shape: int | Sequence[int] | Sequence[Sequence[int]] | None
    case: str | Sequence[str] | None
    profile: Literal["smoke", "quick", "full", "huge"] | None
    level: Literal["strict", "standard"] | None
    seed: int | None


class VerifyOptions(SharedOptions, total=False):
    attributes: Mapping[str, float | str] | None
    files: Path | Iterable[Path] | None
    baseline: Path | None
    failures: Path | None


class BenchOptions(SharedOptions, total=False):
    threads: int | None


def verify(function: Callable[..., object], op: str, **options: Unpack[VerifyOptions]) -> Results:
    """Checks a function against the reference of operator `op`, on a sweep of cases.

    The function takes the operator's inputs and attributes by name, and returns its outputs in
    order or in a dict. It may raise NotImplementedError to decline a case; any other exception is
    that case's verdict. Raises Error for a bad request, or if nothing could be checked.
    """
    return _perform(_core.Task.verify, function, op, _checked(options, VerifyOptions))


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
    return _perform(_core.Task.bench, function, op, _checked(options, BenchOptions))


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
    if dtype is float:
        return "f64"
    return getattr(dtype, "__name__", str(dtype)).rpartition(".")[2]


def _shape_texts(options: Mapping[str, Any]) -> list[str]:
    """The option is one shape or several. The program reads each, and names a bad one."""
    given = _each(options, "shape")
    if given and not any(isinstance(item, Iterable) for item in given):
        given = [given]
    return [
        one if isinstance(one, str) else "x".join(map(str, _each({"shape": one}, "shape")))
        for one in given
    ]


def _engine_options(task: _core.Task, op: str, options: Mapping[str, Any]) -> Options:
    # A function is seldom meant for integers, so it gets them only when they are named.
    dtypes = _each(options, "dtype") or (
        [] if {"case", "files"} & options.keys() else ["f32", "f64", "f16", "bf16"]
    )
    attributes = options.get("attributes", {})
    return Options(
        operators=[op],
        dtypes=[_dtype_text(dtype) for dtype in dtypes],
        shapes=_shape_texts(options),
        case_ids=[os.fspath(case) for case in _each(options, "case")],
        case_files=_each(options, "files"),
        attributes=[f"{name}={attribute_text(value)}" for name, value in attributes.items()],
        profile=str(options.get("profile", "quick" if task == _core.Task.verify else "full")),
        level=str(options.get("level", "")) or None,
        seed=options.get("seed", 0),
        threads=options.get("threads"),
        baseline=str(options.get("baseline", "")),
        failures_folder=str(options.get("failures", "")),
    )


def _perform(
    task: _core.Task, function: Callable[..., object], op: str, options: Mapping[str, Any]
) -> Results:
    if not callable(function):
        raise TypeError(f"the first argument is the function to check, not {function!r}")
    if not isinstance(op, str):
        raise TypeError(f"op is one operator's name, not {op!r}")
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

    def spell_replay(repeating: _core.Options) -> str:
        source: dict[str, object]
        if repeating.case_ids:
            source = {"case": repeating.case_ids[0]}
        else:
            source = {"files": os.fsdecode(repeating.case_files[0])}
        source |= {"level": repeating.level, "seed": repeating.seed, "framework": framework.name}
        listed = ", ".join(f"{key}={value!r}" for key, value in (source | kept).items())
        return f"kernelgate.verify({own_name}, op={kernel.op.name!r}, {listed})"

    name = options.get("name", re.sub(r"\W", "_", own_name, flags=re.ASCII)[:64])
    results = run(task, _engine_options(task, op, options), {name: [kernel]}, spell_replay)
    verdicts = Counter(case.verdict for case in results.cases)
    if results:
        _doubt_a_thin_pass(results, verdicts["unsupported"], "dtype" in options)
    elif verdicts.keys() <= {"crash", "unsupported"} and "framework" not in options:
        warnings.warn(
            f"every call raised, on tensors of {framework.name}; framework= chooses another",
            stacklevel=3,
        )
    return results


def _doubt_a_thin_pass(results: Results, unsupported: int, dtypes_are_named: bool) -> None:
    """A passing test shows no report, so what it would have said must get through."""
    checked = {case.dtype for case in results.cases if case.verdict != "unsupported"}
    for case in results.cases:
        if dtypes_are_named and case.dtype not in checked:
            raise _core.Error(f"nothing was checked in {case.dtype}: {case.message}")
    if 2 * unsupported > len(results.cases):
        reasons = Counter(case.message for case in results.cases if case.verdict == "unsupported")
        reason = reasons.most_common(1)[0][0]
        warnings.warn(
            f"{unsupported} of {len(results.cases)} cases did not run; most were {reason}",
            stacklevel=4,
        )
