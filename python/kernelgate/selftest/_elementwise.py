"""GELU, SwiGLU and rotary embeddings."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch.nn import functional

from .._define.inputs import Input
from ._suite import Suite, Tensor

Function = Callable[[Tensor], Tensor]


def gelu(x: Tensor) -> Tensor:
    return functional.gelu(x, approximate="tanh")


@dataclass(frozen=True)
class Gelu:
    tanh: Function = torch.tanh
    cubic: float = 0.044715

    def __call__(self, x: Tensor) -> Tensor:
        wide = x.float()
        inner = math.sqrt(2 / math.pi) * wide * (1 + self.cubic * wide * wide)
        return (0.5 * wide * (1 + self.tanh(inner))).to(x.dtype)


def swiglu(x: Tensor) -> Tensor:
    gate, up = x.chunk(2, -1)
    return functional.silu(gate) * up


@dataclass(frozen=True)
class SwiGlu:
    sigmoid: Function = torch.sigmoid
    swaps_halves: bool = False

    def __call__(self, x: Tensor) -> Tensor:
        gate, up = x.float().chunk(2, -1)
        gate, up = (up, gate) if self.swaps_halves else (gate, up)
        return (gate * self.sigmoid(gate) * up).to(x.dtype)


def _frequencies(count: int) -> Tensor:
    return 10000.0 ** (-torch.arange(count) / count)


def rope(x: Tensor, positions: Tensor) -> Tensor:
    first, second = x.float().chunk(2, -1)
    angle = positions[:, None] * _frequencies(first.shape[-1])
    cos, sin = angle.cos(), angle.sin()
    return torch.cat([first * cos - second * sin, second * cos + first * sin], -1).to(x.dtype)


@dataclass(frozen=True)
class Rope:
    frequency_by_exp: bool = False
    angle_in_storage: bool = False
    turns_backwards: bool = False
    table_rows: int = 2**31
    ignores_positions: bool = False

    def __call__(self, x: Tensor, positions: Tensor) -> Tensor:
        half = x.shape[-1] // 2
        frequencies = _frequencies(half)
        if self.frequency_by_exp:
            frequencies = torch.exp(torch.arange(half) * (-math.log(10000) / half))
        positions = torch.arange(len(x)) if self.ignores_positions else positions
        angle = (positions % self.table_rows)[:, None] * frequencies
        angle = angle.to(x.dtype).float() if self.angle_in_storage else angle
        angle = (-angle if self.turns_backwards else angle).repeat(1, 2)
        turned = torch.cat([-x[:, half:], x[:, :half]], -1)
        return (x * angle.cos() + turned * angle.sin()).to(x.dtype)


SUITES = [
    Suite(
        gelu,
        {"inputs": ["N"]},
        sound={
            "Horner's form": Gelu(),
            "tanh from one exponential": Gelu(lambda u: 1 - 2 / (torch.exp(2 * u) + 1)),
            "tanh from a sigmoid": Gelu(lambda u: 2 * torch.sigmoid(2 * u) - 1),
        },
        faults={
            "tanh is a ratio of exponentials": Gelu(
                lambda u: (2 * u).expm1() / ((2 * u).exp() + 1)
            ),
            "tanh is 1 past 5": Gelu(lambda u: torch.where(u.abs() > 5, u.sign(), u.tanh())),
            "the constant has three digits": Gelu(cubic=0.0447),
            "the erf form": functional.gelu,
        },
    ),
    Suite(
        swiglu,
        {"inputs": ["M 2*D"]},
        sound={
            "one rounding": SwiGlu(),
            "a sigmoid from an exponential": SwiGlu(lambda x: 1 / (1 + torch.exp(-x))),
            "a sigmoid from tanh": SwiGlu(lambda x: 0.5 * torch.tanh(0.5 * x) + 0.5),
        },
        faults={
            "the halves are swapped": SwiGlu(swaps_halves=True),
            "the sigmoid's exponential overflows": SwiGlu(lambda x: x.exp() / (1 + x.exp())),
            "the sigmoid's argument is clamped": SwiGlu(lambda x: x.clamp(-12, 12).sigmoid()),
        },
    ),
    Suite(
        rope,
        {"inputs": ["S 2*D", Input("S", dtype="i64", range=(0, 4096))]},
        sound={"rotated halves": Rope(), "frequencies by exp": Rope(frequency_by_exp=True)},
        faults={
            "the angle is formed in T": Rope(angle_in_storage=True),
            "it turns the other way": Rope(turns_backwards=True),
            "positions wrap at 2048": Rope(table_rows=2048),
            "the row's number is its position": Rope(ignores_positions=True),
        },
    ),
]
