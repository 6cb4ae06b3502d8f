"""The steps of one call of `verify_model`."""

import sys
from collections.abc import Mapping
from typing import Any, get_args

import torch

from .. import _core
from .._call.exclusive import one_at_a_time
from .._define.definition import Allow
from .._define.drawing import seeded
from .._run.options import each, make_options, names_of, words_of
from .._run.perform import observers
from .._run.results import Isolated, ModelResults
from .checkpoints import results_that_moved
from .findings import Findings, Request, is_named
from .isolation import isolated
from .patches import require_two_models, shared_patch
from .planning import Planner
from .recording import record
from .running import Reference
from .store import Store
from .weights import Weights


def _arguments_of(inputs: object) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if isinstance(inputs, Mapping):
        return (), dict(inputs)
    if isinstance(inputs, torch.Tensor | tuple | list):
        return (inputs,) if isinstance(inputs, torch.Tensor) else tuple(inputs), {}
    kind = type(inputs).__name__
    raise TypeError(f"inputs is a tensor, a tuple of arguments or a dict of keywords, not {kind}")


def _texts(name: str, given: object) -> list[str]:
    return list(map(str, each(name, given or None)))


def check_model(model: Any, inputs: object, plain: Any, given: dict[str, Any]) -> ModelResults:
    """`given` has the keywords of `verify_model` that are not None."""
    for role, module in (("model", model), ("reference", plain)):
        if not isinstance(module, torch.nn.Module):
            raise TypeError(f"the {role} is a torch.nn.Module, not {type(module).__name__}")
    require_two_models(model, plain)
    args, kwargs = _arguments_of(inputs)
    name = given.get("name", "model")
    for observer in observers:
        observer.add_defaults(_core.Command.verify, given)
        name = name if "name" in given else observer.backend_name(name)
    of_engine = {key: given[key] for key in names_of(_core.Command.model) if key in given}
    options = make_options(_core.Command.model, **of_engine)
    seed, backward = int(words_of(options, "seed")[0]), bool(given.get("backward"))
    allow, exclude = _texts("allow", given.get("allow")), _texts("exclude", given.get("exclude"))
    if unknown := [word for word in allow if word not in get_args(Allow)]:
        raise _core.Error(f"unknown allow {unknown[0]!r}; choose from {', '.join(get_args(Allow))}")
    reference = Reference(plain)
    for pattern in exclude:
        if not any(is_named(path, [pattern]) for path in reference.modules):
            raise _core.Error(f"exclude has {pattern!r}, and the reference has no such module")

    weights, store = Weights(model, plain, backward), Store()
    with one_at_a_time, seeded(seed), torch.inference_mode(False), torch.set_grad_enabled(backward):
        root = record(model, reference.modules, store, args, kwargs, seed)
        checkpoints = [call for call in root.descendants() if call.is_checkpoint]
        compiled = {call.parent for call in checkpoints if call.parent}
        moved = {call: results_that_moved(call, reference.modules[call.path]) for call in compiled}
        calls = [call for call in (root, *root.descendants()) if not call.is_checkpoint]
        patches = {
            call: shared_patch(call.module, reference.modules[call.path])
            for call in (calls if model is not plain else ())
        }
        with reference.opened(root, weights.stand_ins):
            planner = Planner(reference, store)
            plans = list(planner.plan_of_root(root).in_order())
            is_watched = sys.stderr is not None and sys.stderr.isatty()
            run = _core.ModelRun(options, name, len(plans) + len(checkpoints), is_watched)
            request = Request(backward, allow, exclude, _texts("unchecked", given.get("unchecked")))
            Findings(run, planner, weights, request, moved, patches).add_all(plans)

    def isolate(module: str) -> Isolated:
        plan = next((plan for plan in plans if plan.call.id == module), None)
        if plan is None or not plan.after:
            raise _core.Error(f"no call of a module {module!r} has been judged by itself")
        return isolated(plan, weights, backward, allow)

    results = ModelResults(*run.finish(), isolate)
    for observer in observers:
        observer.record(results)
    return results
