"""One operator's reference with its kernels, and the steps that several kernels share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch

from .._define.definition import DefineOptions

Tensor = Any
Kernels = Mapping[str, Callable[..., object]]
BLOCK = 64


@dataclass(frozen=True)
class Suite:
    reference: Callable[..., object]
    options: DefineOptions
    # Each by what it does. Most faults are a sound variant with one change.
    sound: Kernels
    faults: Kernels


def blocks(length: int) -> list[slice]:
    """At most 16, so that a long row takes few calls of PyTorch."""
    size = max(BLOCK, length // 16 + 1)
    return [slice(start, start + size) for start in range(0, length, size)]


def without_tail(x: Tensor, axis: int = -1) -> Tensor:
    """What a loop over whole blocks reads of a long axis."""
    length = x.shape[axis]
    return x.narrow(axis, 0, length - length % BLOCK) if length > 16 * BLOCK else x


def sum_in(dtype: Any, terms: Tensor) -> Tensor:
    """Along the last axis, with a running total of this type."""
    total = torch.zeros_like(terms[..., :1], dtype=dtype)
    for block in blocks(terms.shape[-1]):
        total = (total + terms[..., block].sum(-1, keepdim=True)).to(dtype)
    return total.float()


def keeping_bits(x: Tensor, fraction_bits: int) -> Tensor:
    """f32 values, truncated."""
    cut = (x.view(torch.int32) & -(1 << (23 - fraction_bits))).view(torch.float32)
    return torch.where(x.isnan(), x, cut)


def truncated(x: Tensor, dtype: Any) -> Tensor:
    return keeping_bits(x, {torch.bfloat16: 7, torch.float16: 10}.get(dtype, 23)).to(dtype)
