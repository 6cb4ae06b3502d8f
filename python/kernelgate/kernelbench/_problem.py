"""A problem as an operator, and a solution as its kernel.

The operator's inputs are the random tensors that `get_inputs` draws, and not what it returns. So
whatever data the sweep puts there, a triangular matrix stays triangular.
"""

import functools
import itertools
import re
import types
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from .._call.defined_kernel import DefinedKernel
from .._call.frameworks import on_device
from .._core import Error, long_name
from .._define.definition import Allow, Definition, define
from .._define.interface import Interface
from .._run.engine import Functions
from . import _weights
from ._repeatable import Randomness
from ._source import Sizes, Source

BACKEND = "ModelNew"
_DRAWS = ("rand", "randn", "randint", "rand_like", "randn_like")
# The models are built from the first of these with which the result is not constant.
_SEEDS = range(4)


def load_problem(source: Source, sizes: Sizes) -> dict[str, Any]:
    problem = source.run("kernelbench_problem", sizes, source.names_of(sizes), {})
    for name in ("Model", "get_inputs", "get_init_inputs"):
        if name not in problem:
            raise Error(f"{source.path} has no {name}, so it is not a problem")
    return problem


class _TorchWithOtherDraws:
    def __init__(self, draw: Callable[..., Any]) -> None:
        self._draw = draw

    def __getattr__(self, name: str) -> Any:
        original = getattr(torch, name)
        return functools.partial(self._draw, original) if name in _DRAWS else original


def _inputs(problem: dict[str, Any], draw: Callable[..., Any]) -> Any:
    """`draw` gets each random function that `get_inputs` calls, and its arguments."""
    original = problem["get_inputs"]
    return types.FunctionType(original.__code__, problem | {"torch": _TorchWithOtherDraws(draw)})()


def _call_on_copies(model: Any, *inputs: Any) -> object:
    """A batch norm writes to its buffers, which must not keep a tensor of a trace."""
    buffers = {path: buffer.clone() for path, buffer in model.named_buffers()}
    return torch.func.functional_call(model, buffers, inputs)


def _on_draws(
    problem: dict[str, Any], randomness: Randomness, model: Any, call: Callable[..., object]
) -> Callable[..., object]:
    """`call` calls the model. The draws of `get_inputs` come first, and then those of `forward`."""

    def function(*draws: Any) -> object:
        left = iter(draws)
        with torch.no_grad():
            inputs = _inputs(problem, lambda *_, **__: next(left))
            with randomness.removed_from(model, left):
                return call(*inputs)

    return function


@dataclass
class _Reference:
    function: Callable[..., object]
    # Its inputs, with the problem's own values.
    draws: list[Any]
    randomness: Randomness
    seed: int
    # Whether those inputs give one value throughout, as they do if a bias saturates a clamp.
    is_constant: bool

    def notes(self) -> list[str]:
        constant = ["the problem's own inputs give a result that has one value throughout"]
        return self.randomness.notes() + constant * self.is_constant


@dataclass
class Task:
    """A worker gets a copy, and makes the same operator of it."""

    problem_path: str
    solution_path: str
    sizes: Sizes
    dtype: str = "f32"
    device: str = "cpu"
    allow: Sequence[Allow] = ()

    @property
    def _type(self) -> Any:
        return getattr(torch, long_name(self.dtype))

    def _build(self, problem: dict[str, Any], kind: Any, seed: int) -> Any:
        torch.manual_seed(seed)
        return kind(*problem["get_init_inputs"]()).to(self._type).requires_grad_(False)

    def load_problem(self) -> dict[str, Any]:
        return load_problem(Source(self.problem_path), self.sizes)

    def load_reference(self, problem: dict[str, Any], seed: int) -> Any:
        model = self._build(problem, problem["Model"], seed)
        _weights.vary(model)
        return model

    @functools.cached_property
    def reference(self) -> _Reference:
        references = map(self._reference_from, _SEEDS)
        first = next(references)
        return next((r for r in itertools.chain([first], references) if not r.is_constant), first)

    def _reference_from(self, seed: int) -> _Reference:
        problem = self.load_problem()
        draws = []

        def record(original: Callable[..., Any], *args: object, **kwargs: object) -> Any:
            drawn = original(*args, **kwargs)
            draws.append(drawn.to(self._type) if drawn.is_floating_point() else drawn)
            return draws[-1].clone()

        model = self.load_reference(problem, seed)
        inputs = _inputs(problem, record)
        if not draws:
            raise Error(f"get_inputs of {self.problem_path} draws no random tensor")
        randomness, result = Randomness.of(model, inputs)
        draws += [drawn.to(self._type) for drawn in randomness.draws]
        function = _on_draws(problem, randomness, model, functools.partial(_call_on_copies, model))
        has_several = isinstance(result, torch.Tensor) and result.numel() > 1
        is_constant = has_several and bool(result.min() == result.max())
        return _Reference(function, draws, randomness, seed, is_constant)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "reference"}

    @property
    def _name(self) -> str:
        stem = re.sub(r"\W+", "_", Path(self.problem_path).stem, flags=re.ASCII).strip("_")
        return re.sub(r"^(?=\d|$)", "problem_", stem)[:64]

    def define(self) -> Definition:
        function, draws = self.reference.function, self.reference.draws
        return define(function, inputs=draws, name=self._name, allow=self.allow)

    def trace(self) -> Definition:
        """As `define`, without the time that it takes to check the model against its graph."""
        interface = Interface(self.reference.function, {"inputs": self.reference.draws})
        return Definition(interface, self._name, self.allow)

    def functions(self, op: Definition, function: Callable[..., object]) -> Functions:
        return Functions({BACKEND: [DefinedKernel(op, function, on_device("torch", self.device))]})

    def load_model(self, problem: dict[str, Any]) -> Any:
        """The solution's. It sees the problem's names, and its own copies get the same sizes."""
        variables = Source(self.problem_path).names_of(self.sizes)
        solution = Source(self.solution_path).run(
            "kernelbench_solution", self.sizes, variables, problem
        )
        if BACKEND not in solution:
            raise Error(f"{self.solution_path} has no {BACKEND}")
        model = self._build(problem, solution[BACKEND], self.reference.seed)
        _weights.share(self._build(problem, problem["Model"], self.reference.seed), model)
        return model.to(self.device)

    def load_solution(self) -> Callable[..., object]:
        problem = self.load_problem()
        randomness, model = self.reference.randomness, self.load_model(problem)
        return _on_draws(problem, randomness, model, model)

    def in_worker(self) -> Functions:
        return self.functions(self.trace(), self.load_solution())
