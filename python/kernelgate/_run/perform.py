"""The steps of one call of `verify`, `bench` or `compare`."""

import functools
import re
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from .. import _core
from .._core import Command
from .._define.definition import Definition
from .engine import run
from .kernels import framework_for, functions_for
from .keywords import engine_options
from .options import names_of, set_options, words_of
from .replay import replay_speller
from .results import Results
from .subjects import is_module, name_of, operator_of

# The keywords that say how a function is called. Replays and workers need them.
_OF_THE_CALL = ("device", "in_place", "backward", "isolate")


class Observer(Protocol):
    """Takes part in every run, as the pytest plug-in does."""

    def add_defaults(self, command: Command, options: dict[str, Any]) -> None: ...
    def backend_name(self, usual: str) -> str: ...
    def record(self, results: Results) -> None: ...


observers: list[Observer] = []


def _picked(options: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: options[name] for name in names if name in options}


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


def _sweep(
    task: _core.Task,
    callables: Mapping[str, Callable[..., object]],
    operator: str | Definition,
    options: Mapping[str, Any],
    spell_replay: Callable[[_core.Options], str],
) -> Results:
    """Runs the engine once. `options` must already name the framework."""
    of_kernels = _picked(options, "framework", "unchecked", *_OF_THE_CALL)
    make = functools.partial(functions_for, task, callables, operator, of_kernels)
    functions = make()
    command = Command.verify if task == _core.Task.probe else Command[task.name]
    request = engine_options(command, operator, options)
    operators = list(dict.fromkeys(kernel.op.name for kernel in functions.kernels))
    # A case that is named is of the forward or of the backward pass, and not of both.
    ids = words_of(request, "case")
    named = [name for name in operators if any(case.startswith(f"{name}/") for case in ids)]
    set_options(request, op=named or (operators[:1] if "files" in options else operators))
    layouts = bool(options.get("layouts", True))
    in_worker = make if options.get("isolate") else None
    return run(task, request, functions, spell_replay, in_worker, layouts)


def _require_idle_state_to_count(
    results: Results,
    callables: Mapping[str, Callable[..., object]],
    op: Definition,
    options: Mapping[str, Any],
) -> None:
    """A few cases run again, with other values in a reference module's ones and zeros."""
    from .._call.torch.module_state import idle_state_varied

    modules = list(filter(is_module, (op._interface.reference, *callables.values())))
    with idle_state_varied(modules) as paths:
        if not paths:
            return
        kept = _picked(options, "framework", "dtype", "shape", "attributes")
        kept |= _picked(options, *_OF_THE_CALL, *names_of(Command.replay))
        varied = Definition(op._interface, op.name, op._allow)
        probe = _sweep(_core.Task.probe, callables, varied, kept | {"profile": "smoke"}, repr)
    if {case.id for case in probe.failures} - {case.id for case in results.failures}:
        raise _core.Error(
            f"inconclusive: only ones or zeros are in the reference's {', '.join(paths)}, and the"
            " kernel is wrong when they have other values. It ignores them, or has copies of its"
            " own. Give them random values, and give the kernel the same"
        )


def perform(
    command: Command, given: Sequence[Callable[..., object]], op: object, options: dict[str, Any]
) -> Results:
    for function in given:
        if not callable(function):
            raise TypeError(f"the first argument is the function to check, not {function!r}")
    for observer in observers:
        observer.add_defaults(command, options)
    operator, naming = operator_of(op, given[0], options)
    if isinstance(operator, Definition):
        operator._tracer.is_sweeping = not {"shape", "case", "files"} & options.keys()
    names_framework = "framework" in options
    framework = options["framework"] = framework_for(given[0], operator, options)
    callables = dict(zip(_backend_names(given, options), given, strict=True))

    is_implied = isinstance(operator, Definition) and framework == "torch"
    kept = {} if is_implied else {"framework": framework}
    kept |= _picked(options, *_OF_THE_CALL)
    spell_replay = replay_speller(callables, naming, kept, options)
    results = _sweep(_core.Task[command.name], callables, operator, options, spell_replay)
    is_sweep = command == Command.verify and not {"case", "files"} & options.keys()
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
    for warning in results._zero_output_warnings:
        warnings.warn(warning, stacklevel=4)
    verdicts = Counter(case.verdict for case in results.cases)
    if 2 * verdicts["unsupported"] > len(results.cases) - verdicts["unavailable"]:
        reasons = Counter(case.message for case in results.cases if case.verdict == "unsupported")
        reason = reasons.most_common(1)[0][0]
        warnings.warn(
            f"{reasons.total()} of {len(results.cases)} cases did not run; most were {reason}",
            stacklevel=4,
        )
