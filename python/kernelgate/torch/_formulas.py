"""The modules that are recognised by what they compute.

Each has a `reference` in plain PyTorch, whose operations a module's forward must match, and a `run`
that uses our kernel. `run` returns None for a call that the original forward should take.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from . import _functions
from ._eligibility import is_plain, is_worth_a_kernel
from ._library import ops


class Scaling(Enum):
    """How an RMS norm applies its weight to the normalized rows, which are in f32."""

    AFTER_ROUNDING = auto()
    BEFORE_ROUNDING = auto()
    IN_F32 = auto()
    ONE_PLUS_IN_F32 = auto()


@dataclass(frozen=True)
class Norm:
    weight: str
    epsilon: float
    scaling: Scaling
    divides: bool

    kernel = "rms_norm"

    def reference(self, module: Any, x: Tensor) -> Tensor:
        weight, rows = getattr(module, self.weight), x.float()
        mean_square = rows.pow(2).mean(-1, keepdim=True) + self.epsilon
        rows = rows / mean_square.sqrt() if self.divides else rows * mean_square.rsqrt()
        match self.scaling:
            case Scaling.AFTER_ROUNDING:
                return rows.to(x.dtype) * weight
            case Scaling.BEFORE_ROUNDING:
                return (rows * weight).to(x.dtype)
            case Scaling.IN_F32:
                return (rows * weight.float()).to(x.dtype)
            case Scaling.ONE_PLUS_IN_F32:
                return (rows * (1 + weight.float())).to(x.dtype)

    def suits(self, x: Tensor) -> bool:
        return is_worth_a_kernel(x)

    def run(self, module: nn.Module, x: Tensor) -> Tensor | None:
        weight = getattr(module, self.weight)
        if not is_plain(weight) or weight.shape != x.shape[-1:] or weight.device != x.device:
            return None
        if self.scaling is Scaling.AFTER_ROUNDING:
            x = x.to(torch.promote_types(x.dtype, weight.dtype))
        weight = weight if weight.dtype == x.dtype else weight.float()
        offset = float(self.scaling is Scaling.ONE_PLUS_IN_F32)
        return ops.rms_norm(x, weight, epsilon=self.epsilon, weight_offset=offset)[0]


@dataclass(frozen=True)
class GatedMLP:
    """down(activation(gate(x)) * up(x))."""

    # The names of the three projections, in the order of their calls.
    projections: tuple[str, ...]
    gate_is_first: bool
    # GELU's `approximate`, or None for SiLU.
    gelu: str | None

    @property
    def kernel(self) -> str:
        return "swiglu" if self.gelu is None else "gelu"

    def reference(self, module: Any, x: Tensor) -> Tensor:
        return self._project(module, x, self._product_in_pytorch)

    def suits(self, x: Tensor) -> bool:
        return is_plain(x)

    def run(self, module: nn.Module, x: Tensor) -> Tensor | None:
        return self._project(module, x, self._product)

    def _project(self, module: Any, x: Tensor, product: Callable[..., Tensor]) -> Tensor:
        first, second, down = (getattr(module, name) for name in self.projections)
        both = first(x), second(x)
        return down(product(*both if self.gate_is_first else both[::-1]))

    def _product_in_pytorch(self, gate: Tensor, up: Tensor) -> Tensor:
        if self.gelu is None:
            return functional.silu(gate) * up
        return functional.gelu(gate, approximate=self.gelu) * up

    def _product(self, gate: Tensor, up: Tensor) -> Tensor:
        if is_worth_a_kernel(gate):
            if self.gelu is not None:
                return _functions.gelu(gate, self.gelu) * up
            if is_plain(up) and (up.shape, up.dtype) == (gate.shape, gate.dtype):
                return _functions.swiglu(gate, up)
        return self._product_in_pytorch(gate, up)


Formula = Norm | GatedMLP
