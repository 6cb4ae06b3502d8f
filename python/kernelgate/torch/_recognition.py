"""Finds the formula whose operations are those of a module's forward, in every mode."""

import inspect
from dataclasses import dataclass
from itertools import product

from torch import nn
from torch.nn.parameter import is_lazy

from ._attributes import Assumption, Kind, Path, has_state
from ._eligibility import TYPES
from ._formulas import Formula, GatedMLP, Norm, Scaling
from ._recording import Mismatch, Mode, Recording, Step, record

_MODES = [Mode(*choice) for choice in product(TYPES, TYPES, (False, True), (True, False))]


@dataclass(frozen=True)
class Match:
    """A module computes `formula` for as long as the assumptions about its attributes hold."""

    formula: Formula
    assumptions: dict[Path, Assumption]


def _takes_one_input(module: nn.Module) -> bool:
    return len(inspect.signature(type(module).forward).parameters) == 2


def resembles_a_formula(module: nn.Module) -> bool:
    """Whether it has the parts of a norm or a gated MLP. No other module's forward is run."""
    forward = inspect.getattr_static(type(module), "forward")
    if not inspect.isfunction(forward) or str(forward.__module__).startswith("torch."):
        return False
    if not module._modules:
        weights = list(module.parameters())
        return bool(weights) and all(
            not is_lazy(weight) and weight.dim() == 1 for weight in weights
        )
    projections = sum(map(has_state, module.children()))
    return "gate_proj" in module._modules or (projections == 3 and _takes_one_input(module))


def _norms(recording: Recording) -> list[Formula]:
    weights = [path[0] for path, (kind, _) in recording.assumptions.items() if kind is Kind.VECTOR]
    epsilons = [
        operand
        for step in recording.steps
        if step.operation == "add"
        and any(isinstance(term, Step) and term.operation == "mean" for term in step.operands)
        for operand in step.operands
        if isinstance(operand, int | float) and operand >= 0
    ]
    return [Norm(*choice) for choice in product(weights, epsilons, Scaling, (False, True))]


def _gated_mlps(recording: Recording) -> list[Formula]:
    if len(recording.calls) != 3 or len(set(recording.calls)) != 3:
        return []
    choices = product((True, False), (None, "none", "tanh"))
    return [GatedMLP(tuple(recording.calls), *choice) for choice in choices]


def recognise(module: nn.Module) -> Match:
    """Raises Mismatch if no formula fits."""
    if not _takes_one_input(module):
        raise Mismatch("its forward does not take exactly one input")
    forward = getattr(type(module), "_kernelgate_original", type(module)).forward
    name, propose = ("a gated MLP", _gated_mlps) if module._modules else ("an RMS norm", _norms)
    formulas = propose(record(forward, module, _MODES[0]))
    assumptions: dict[Path, Assumption] = {}
    for mode in _MODES:
        recording = record(forward, module, mode)
        assumptions |= recording.assumptions
        formulas = [
            formula for formula in formulas if record(formula.reference, module, mode) == recording
        ]
        if not formulas:
            raise Mismatch(f"its operations are not those of {name}, {_describe(mode)}")
    return Match(formulas[0], assumptions)


def _describe(mode: Mode) -> str:
    words = f"with a {mode.input_type} input and {mode.weight_type} weights".replace("torch.", "")
    return words + " under autocast" * mode.autocast + " without gradients" * (not mode.gradients)
