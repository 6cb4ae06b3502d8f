"""`verify` and `bench`, on a Python function."""

import os
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack

from . import _core
from ._arguments import attribute_text, dtype_text
from ._definition import Allow, Definition, define, kernel_for
from ._engine import Options, Path, run
from ._frameworks import named
from ._inference import infer_framework
from ._kernel import AnyKernel, Kernel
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
    # In place of `op`: a reference, and the options of `define`.
    reference: Callable[..., object] | None
    inputs: Sequence[Any] | Mapping[str, Any] | None
    dims: Mapping[str, int | Sequence[int] | Callable[[int], object]] | None
    attributes: Mapping[str, object] | None
    backward: bool | Sequence[str] | None
    allow: Allow | Sequence[Allow] | None


class VerifyOptions(SharedOptions, total=False):
    layouts: bool | None
    files: Path | Iterable[Path] | None
    baseline: Path | None
    failures: Path | None


class BenchOptions(SharedOptions, total=False):
    threads: int | None


def verify(
    function: Callable[..., object],
    op: str | Definition | None = None,
    **options: Unpack[VerifyOptions],
) -> Results:
    """Checks a function against an operator's reference, or against `reference`, on a sweep.

    For a built-in operator the function takes the inputs and attributes by name, and returns the
    outputs in order or in a dict. Otherwise it is called as the reference is.

    It may raise NotImplementedError to decline a case; any other exception is that case's verdict.
    Raises Error for a bad request, or if nothing could be checked.
    """
    return _perform(_core.Task.verify, function, op, _checked(options, VerifyOptions))


def assert_correct(
    function: Callable[..., object],
    op: str | Definition | None = None,
    **options: Unpack[VerifyOptions],
) -> Results:
    """`verify`, but a failure raises AssertionError with the report."""
    __tracebackhide__ = True
    results = verify(function, op, **options)
    if not results:
        raise AssertionError(f"{results.cases[0].op} failed the gate\n{results}")
    return results


def bench(
    function: Callable[..., object],
    op: str | Definition | None = None,
    **options: Unpack[BenchOptions],
) -> Results:
    """Checks each case, and times those that pass beside our kernel and the roofline, in turn."""
    checked = _checked(options, BenchOptions)
    if "attributes" in checked and "reference" not in checked:
        raise TypeError("unknown option 'attributes' without reference=; a case's id may have some")
    return _perform(_core.Task.bench, function, op, checked)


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


def _shape_texts(options: Mapping[str, Any]) -> list[str]:
    """The option is one shape or several. The program reads each, and names a bad one."""
    given = _each(options, "shape")
    if given and not any(isinstance(item, Iterable) for item in given):
        given = [given]
    return [
        one if isinstance(one, str) else "x".join(map(str, _each({"shape": one}, "shape")))
        for one in given
    ]


def _engine_options(task: _core.Task, op: str | Definition, options: Mapping[str, Any]) -> Options:
    # A function is seldom meant for integers, so it gets them only when they are named.
    usual = ["f32", "f64", "f16", "bf16"] if isinstance(op, str) else op._interface.usual_dtypes
    dtypes = _each(options, "dtype") or ([] if {"case", "files"} & options.keys() else usual)
    attributes = options.get("attributes", {})
    return Options(
        operators=[op if isinstance(op, str) else op.name],
        dtypes=[dtype_text(dtype) for dtype in dtypes],
        dtypes_are_named="dtype" in options,
        shapes=_shape_texts(options),
        case_ids=[os.fspath(case) for case in _each(options, "case")],
        case_files=_each(options, "files"),
        attributes=[f"{name}={attribute_text(value)}" for name, value in attributes.items()],
        profile=str(options.get("profile", "quick" if task == _core.Task.verify else "full")),
        layouts=bool(options.get("layouts", True)),
        level=str(options.get("level", "")) or None,
        seed=options.get("seed", 0),
        threads=options.get("threads"),
        baseline=str(options.get("baseline", "")),
        failures_folder=str(options.get("failures", "")),
    )


def _operator_of(op: object, options: dict[str, Any]) -> tuple[str | Definition, dict[str, str]]:
    """Takes the options of `define` out. Also gives the arguments that name it in a replay."""
    own: dict[str, Any] = {
        key: options.pop(key) for key in ("inputs", "dims", "backward", "allow") if key in options
    }
    if "reference" not in options:
        if own:
            raise TypeError(f"{next(iter(own))} is an option of define, and goes with reference=")
        if not isinstance(op, str | Definition):
            raise TypeError(
                f"op is one operator's name or a Definition, not {op!r}"
                "; a function goes in reference="
            )
        return op, {"op": "op" if isinstance(op, Definition) else repr(_core.operator(op).name)}
    if op is not None:
        raise TypeError("give op or reference, and not both")
    if "attributes" in options:
        own["attributes"] = options.pop("attributes")
    reference = options.pop("reference")
    # Tensors and functions are left to the user's own variables.
    spelled = {
        key: key if re.search(r"tensor\(|<", repr(one)) else repr(one) for key, one in own.items()
    }
    return define(reference, **own), {"reference": _name_of(reference, "reference")} | spelled


def _name_of(function: object, otherwise: str) -> str:
    name: str = getattr(function, "__name__", "")
    return name if name.isidentifier() else otherwise


def _kernel_of(
    function: Callable[..., object], op: str | Definition, options: Mapping[str, Any]
) -> AnyKernel:
    device = options.get("device", "cpu")
    if device not in ("cpu", "cuda"):
        raise _core.Error(f"device must be 'cpu' or 'cuda', not {device!r}")
    framework = options.get("framework") or (
        "torch" if isinstance(op, Definition) else infer_framework(function)
    )
    if device == "cuda" and framework == "numpy":
        raise _core.Error("numpy has no tensors on a GPU")
    if isinstance(op, str):
        in_place = options.get("in_place", False)
        return Kernel(function, op, named(framework), in_place=in_place, on_gpu=device == "cuda")
    if "in_place" in options:
        raise TypeError("in_place is for built-in operators; a reference changes its own inputs")
    return kernel_for(op, function, framework, device == "cuda")


def _perform(
    task: _core.Task, function: Callable[..., object], given: object, options: dict[str, Any]
) -> Results:
    if not callable(function):
        raise TypeError(f"the first argument is the function to check, not {function!r}")
    op, naming = _operator_of(given, options)
    kernel = _kernel_of(function, op, options)
    framework = kernel.framework
    own_name = _name_of(function, "function")
    kept = {key: options[key] for key in ("device", "in_place") if key in options}

    def spell_replay(repeating: _core.Options) -> str:
        source: dict[str, object]
        if ids := repeating.case_ids:
            source = {"case": ids[0] if len(ids) == 1 else ids}
        else:
            source = {"files": os.fsdecode(repeating.case_files[0])}
        source |= {"level": repeating.level, "seed": repeating.seed}
        if isinstance(op, str) or framework.name != "torch":
            source["framework"] = framework.name
        spelled = naming | {key: repr(value) for key, value in (source | kept).items()}
        return f"kernelgate.verify({own_name}, {', '.join(map('='.join, spelled.items()))})"

    name = options.get("name", re.sub(r"\W", "_", own_name, flags=re.ASCII)[:64])
    peers = {}
    if isinstance(op, Definition) and task == _core.Task.bench:
        peers["pytorch"] = [kernel_for(op, op._interface.reference, on_gpu=kernel.on_gpu)]
    results = run(task, _engine_options(task, op, options), {name: [kernel]}, spell_replay, peers)
    verdicts = Counter(case.verdict for case in results.cases)
    if results:
        _doubt_a_thin_pass(results, verdicts["unsupported"], kernel.op)
    elif (
        verdicts.keys() <= {"crash", "unsupported"}
        and "framework" not in options
        and isinstance(op, str)
    ):
        warnings.warn(
            f"no call gave a result, on tensors of {framework.name}; framework= chooses another",
            stacklevel=3,
        )
    return results


def _doubt_a_thin_pass(results: Results, unsupported: int, op: _core.Operator) -> None:
    """A passing test shows no report, so what it would have said must get through."""
    main = op.outputs[0].name
    if any(main in case.unchecked and 0 not in case.shape for case in results.cases):
        warnings.warn(f"{main} was not checked, as the function did not return it", stacklevel=4)
    for line in str(results).splitlines():
        if line.startswith("Zero in every case"):
            warnings.warn(line, stacklevel=4)
    if 2 * unsupported > len(results.cases):
        reasons = Counter(case.message for case in results.cases if case.verdict == "unsupported")
        reason = reasons.most_common(1)[0][0]
        warnings.warn(
            f"{unsupported} of {len(results.cases)} cases did not run; most were {reason}",
            stacklevel=4,
        )
