"""A problem as an operator, and a solution as its kernel.

The operator's inputs are the random tensors that `get_inputs` draws, and not what it returns. So
whatever data the sweep puts there, a triangular matrix stays triangular.
"""

import functools
import re
import types
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from .._call.defined_kernel import DefinedKernel
from .._call.torch.module_state import module_function
from .._core import Error, long_name
from .._define.definition import Allow, Definition, define
from .._run.engine import Functions
from . import _weights
from ._source import Sizes, Source

BACKEND = "ModelNew"
_DRAWS = ("rand", "randn", "randint", "rand_like", "randn_like")
_SEED = 0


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


def _on_draws(problem: dict[str, Any], model: Callable[..., object]) -> Callable[..., object]:
    def function(*draws: Any) -> object:
        left = iter(draws)
        with torch.no_grad():
            return model(*_inputs(problem, lambda *_, **__: next(left)))

    return function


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

    def _build(self, problem: dict[str, Any], kind: Any) -> Any:
        torch.manual_seed(_SEED)
        return kind(*problem["get_init_inputs"]()).to(self._type).requires_grad_(False)

    def load_problem(self) -> dict[str, Any]:
        return load_problem(Source(self.problem_path), self.sizes)

    def load_reference(self, problem: dict[str, Any]) -> Any:
        model = self._build(problem, problem["Model"])
        _weights.vary(model)
        return model

    def define(self) -> Definition:
        problem = self.load_problem()
        draws = []

        def record(original: Callable[..., Any], *args: object, **kwargs: object) -> Any:
            drawn = original(*args, **kwargs)
            draws.append(drawn.to(self._type) if drawn.is_floating_point() else drawn)
            return draws[-1].clone()

        model = module_function(self.load_reference(problem), [], {})
        _inputs(problem, record)
        if not draws:
            raise Error(f"get_inputs of {self.problem_path} draws no random tensor")
        stem = re.sub(r"\W+", "_", Path(self.problem_path).stem, flags=re.ASCII).strip("_")
        name = re.sub(r"^(?=\d|$)", "problem_", stem)[:64]
        return define(_on_draws(problem, model), inputs=draws, name=name, allow=self.allow)

    def functions(self, op: Definition, function: Callable[..., object]) -> Functions:
        return Functions({BACKEND: [DefinedKernel(op, function, on_gpu=self.device == "cuda")]})

    def load_model(self, problem: dict[str, Any]) -> Any:
        """The solution's. It sees the problem's names, and its own copies get the same sizes."""
        variables = Source(self.problem_path).names_of(self.sizes)
        solution = Source(self.solution_path).run(
            "kernelbench_solution", self.sizes, variables, problem
        )
        if BACKEND not in solution:
            raise Error(f"{self.solution_path} has no {BACKEND}")
        model = self._build(problem, solution[BACKEND])
        _weights.share(self._build(problem, problem["Model"]), model)
        return model.to(self.device)

    def load_solution(self) -> Callable[..., object]:
        problem = self.load_problem()
        return _on_draws(problem, self.load_model(problem))

    def in_worker(self) -> Functions:
        return self.functions(self.define(), self.load_solution())
