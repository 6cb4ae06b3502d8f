"""`verify`, `bench` and `compare`, on Python functions."""

import functools
import os
import re
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, Unpack

from .. import _core
from .._define.definition import Definition
from .engine import run
from .options import (
    BenchOptions,
    CompareOptions,
    VerifyOptions,
    checked,
    engine_options,
)
from .results import Results
from .subjects import framework_for, functions_for, is_module, name_of, operator_of, spelling_of

# The options that a replay repeats as they were given.
_KEPT = ("device", "in_place", "backward", "isolate", "timeout", "unchecked", "min_effect")
_KEPT_IN_A_PROBE = ("framework", "dtype", "shape", "attributes", "level", "seed")


class Observer(Protocol):
    """One who takes part in every run, as the pytest plug-in does."""

    def add_defaults(self, task: _core.Task, options: dict[str, Any]) -> None: ...
    def backend_name(self, usual: str) -> str: ...
    def record(self, results: Results) -> None: ...


observers: list[Observer] = []


def verify(
    function: Callable[..., object],
    op: str | Definition | None = None,
    **options: Unpack[VerifyOptions],
) -> Results:
    """Checks a function against an operator's reference, or against `reference`, on a sweep.

    For a built-in operator the function takes the inputs and attributes by name, and returns the
    outputs in order or in a dict. Otherwise it is called as the reference is.

    It may raise NotImplementedError to decline a case; any other exception is that case's verdict.
    Raises Error for a bad request, or if the run is inconclusive.
    """
    return _perform(_core.Task.verify, [function], op, checked(options, VerifyOptions))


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
    given = checked(options, BenchOptions)
    if "attributes" in given and "reference" not in given:
        raise TypeError("unknown option 'attributes' without reference=; a case's id may have some")
    return _perform(_core.Task.bench, [function], op, given)


def compare(
    base: Callable[..., object],
    head: Callable[..., object],
    op: str | Definition | None = None,
    **options: Unpack[CompareOptions],
) -> Results:
    """Checks two functions, and times them in turn, call by call.

    The results are false if `head` is slower in a case, or if either function is wrong.
    """
    given = checked(options, CompareOptions)
    if "name" in given or ("attributes" in given and "reference" not in given):
        raise TypeError("compare takes no name, and attributes only with reference=")
    return _perform(_core.Task.compare, [base, head], op, given)


def _backend_names(functions: Sequence[object], options: Mapping[str, Any]) -> list[str]:
    if "name" in options:
        return [options["name"]]
    spelled = name_of(functions[0], "function").removeprefix("torch.ops.").removesuffix(".apply")
    names = (
        ["base", "head"]
        if len(functions) > 1
        else [re.sub(r"\W", "_", spelled, flags=re.ASCII)[:64]]
    )
    for observer in observers:
        names = list(map(observer.backend_name, names))
    return names


def _replay_speller(
    functions: Mapping[str, object], naming: Mapping[str, str], kept: Mapping[str, Any]
) -> Callable[[_core.Options], str]:
    otherwise = ["function"] if len(functions) == 1 else ["base", "head"]
    spellings = dict(zip(functions, map(spelling_of, functions.values(), otherwise), strict=True))

    def spell(repeating: _core.Options) -> str:
        source: dict[str, object]
        if ids := repeating.case_ids:
            source = {"case": ids[0] if len(ids) == 1 else ids}
        else:
            source = {"files": os.fsdecode(repeating.case_files[0])}
        source |= {"level": repeating.level, "seed": repeating.seed, **kept}
        # The engine may have lengthened the name of a single function.
        called = [
            spellings.get(name, next(iter(spellings.values()))) for name in repeating.backends
        ]
        if len(called) == 1:
            source.pop("min_effect", None)
        spelled = {**naming, **{key: repr(value) for key, value in source.items()}}
        arguments = ", ".join([*called, *map("=".join, spelled.items())])
        return f"kernelgate.{'verify' if len(called) == 1 else 'compare'}({arguments})"

    return spell


def _sweep(
    task: _core.Task,
    callables: Mapping[str, Callable[..., object]],
    operator: str | Definition,
    options: Mapping[str, Any],
    spell_replay: Callable[[_core.Options], str],
) -> Results:
    """`options` has the framework."""
    of_kernels = {key: options[key] for key in ("framework", *_KEPT) if key in options}
    make = functools.partial(functions_for, task, callables, operator, of_kernels)
    functions = make()
    request = engine_options(task, operator, options)
    operators = list(dict.fromkeys(kernel.op.name for kernel in functions.kernels))
    # A case that is named is of the forward or of the backward pass, and not of both.
    named = [
        name for name in operators if any(one.startswith(f"{name}/") for one in request.case_ids)
    ]
    request.operators = named or (operators[:1] if request.case_files else operators)
    if not options.get("isolate"):
        return run(task, request, functions, spell_replay)
    from .isolation import worker_for

    with worker_for(task, make, request.budget) as worker:
        return run(task, request, functions, spell_replay, worker)


def _require_idle_state_to_count(
    results: Results,
    callables: Mapping[str, Callable[..., object]],
    op: Definition,
    options: Mapping[str, Any],
) -> None:
    """A few cases run again, with other values in a reference module's ones and zeros."""
    from .._call.torch.module_state import idle_state_varied

    modules = [one for one in (op._interface.reference, *callables.values()) if is_module(one)]
    with idle_state_varied(modules) as paths:
        if not paths:
            return
        kept = {key: options[key] for key in (*_KEPT, *_KEPT_IN_A_PROBE) if key in options}
        varied = Definition(op._interface, op.name, op._allow)
        probe = _sweep(_core.Task.probe, callables, varied, kept | {"profile": "smoke"}, repr)
    if {case.id for case in probe.failures} - {case.id for case in results.failures}:
        raise _core.Error(
            f"inconclusive: only ones or zeros are in the reference's {', '.join(paths)}, and the"
            " kernel is wrong when they have other values. It ignores them, or has copies of its"
            " own. Give them random values, and give the kernel the same"
        )


def _perform(
    task: _core.Task, given: Sequence[Callable[..., object]], op: object, options: dict[str, Any]
) -> Results:
    for function in given:
        if not callable(function):
            raise TypeError(f"the first argument is the function to check, not {function!r}")
    for observer in observers:
        observer.add_defaults(task, options)
    operator, naming = operator_of(op, given[0], options)
    names_framework = "framework" in options
    framework = options["framework"] = framework_for(given[0], operator, options)
    callables = dict(zip(_backend_names(given, options), given, strict=True))

    is_implied = isinstance(operator, Definition) and framework == "torch"
    kept = {} if is_implied else {"framework": framework}
    kept |= {key: options[key] for key in _KEPT if key in options}
    results = _sweep(task, callables, operator, options, _replay_speller(callables, naming, kept))
    is_sweep = task == _core.Task.verify and not {"case", "files"} & options.keys()
    has_module = isinstance(operator, Definition) and is_module(operator._interface.reference)
    if results and is_sweep and has_module:
        assert isinstance(operator, Definition)
        _require_idle_state_to_count(results, callables, operator, options)
    for observer in observers:
        observer.record(results)
    if results:
        _warn_if_coverage_is_low(results, operator)
    elif (
        {case.verdict for case in results.cases} <= {"crash", "unsupported"}
        and not names_framework
        and (isinstance(operator, str) or "jax" in sys.modules)
    ):
        warnings.warn(
            f"no call gave a result, on tensors of {framework}; framework= chooses another",
            stacklevel=3,
        )
    return results


def _warn_if_coverage_is_low(results: Results, op: str | Definition) -> None:
    """A passing test shows no report, so what it would have said must get through."""
    main = (_core.operator(op) if isinstance(op, str) else op._operator).outputs[0].name
    if any(main in case.unchecked and 0 not in case.shape for case in results.cases):
        warnings.warn(f"{main} was not checked, as the function did not return it", stacklevel=4)
    for line in str(results).splitlines():
        if line.startswith("Zero in every case"):
            warnings.warn(line, stacklevel=4)
    verdicts = Counter(case.verdict for case in results.cases)
    if 2 * verdicts["unsupported"] > len(results.cases) - verdicts["unavailable"]:
        reasons = Counter(case.message for case in results.cases if case.verdict == "unsupported")
        reason = reasons.most_common(1)[0][0]
        warnings.warn(
            f"{reasons.total()} of {len(results.cases)} cases did not run; most were {reason}",
            stacklevel=4,
        )
