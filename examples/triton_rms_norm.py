"""An RMSNorm in Triton, with its backward pass. test_triton_rms_norm.py gates it."""

import os
from typing import Any

import torch

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"

import triton
import triton.language as tl

Tensor = Any
DEVICE: Any = "cuda" if torch.cuda.is_available() else "cpu"
# Each program of the backward pass adds up the weight's gradient over its own rows.
PROGRAMS = 16


def reference(x: Tensor, weight: Tensor, eps: float = 1e-6) -> Tensor:
    wide = x.float()
    return (wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + eps) * weight).to(x.dtype)


@triton.jit
def forward_kernel(
    x: tl.tensor,
    weight: tl.tensor,
    y: tl.tensor,
    rstd: tl.tensor,
    x_stride: tl.tensor,
    n: tl.tensor,
    eps: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    row = tl.program_id(0).to(tl.int64)
    columns = tl.arange(0, BLOCK)
    inside = columns < n
    values = tl.load(x + row * x_stride + columns, mask=inside, other=0).to(tl.float32)
    inverse = tl.rsqrt(tl.sum(values * values) / n + eps)
    weights = tl.load(weight + columns, mask=inside).to(tl.float32)
    tl.store(y + row * n + columns, values * inverse * weights, mask=inside)
    tl.store(rstd + row, inverse)


@triton.jit
def backward_kernel(
    dy: tl.tensor,
    x: tl.tensor,
    weight: tl.tensor,
    rstd: tl.tensor,
    dx: tl.tensor,
    partial_sums: tl.tensor,
    x_stride: tl.tensor,
    m: tl.tensor,
    n: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    program = tl.program_id(0).to(tl.int64)
    columns = tl.arange(0, BLOCK)
    inside = columns < n
    weights = tl.load(weight + columns, mask=inside, other=0).to(tl.float32)
    total = tl.zeros([BLOCK], tl.float32)
    for row in range(program, m, tl.num_programs(0)):
        inverse = tl.load(rstd + row)
        h = tl.load(x + row * x_stride + columns, mask=inside, other=0).to(tl.float32) * inverse
        upstream = tl.load(dy + row * n + columns, mask=inside, other=0).to(tl.float32)
        q = upstream * weights
        projection = h * (tl.sum(q * h) / n)
        tl.store(dx + row * n + columns, inverse * (q - projection), mask=inside)
        total += upstream * h
    tl.store(partial_sums + program * n + columns, total, mask=inside)


class RMSNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, eps: float = 1e-6) -> Tensor:
        x = x if x.stride(1) == 1 else x.contiguous()
        weight = weight.contiguous()
        m, n = x.shape
        y = x.new_empty(m, n)
        rstd = x.new_empty(m, dtype=torch.float32)
        block = triton.next_power_of_2(n)
        forward_kernel[(m,)](x, weight, y, rstd, x.stride(0), n, eps, BLOCK=block)
        ctx.save_for_backward(x, weight, rstd)
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor, Tensor, None]:
        x, weight, rstd = ctx.saved_tensors
        m, n = x.shape
        programs = min(m, PROGRAMS)
        dx = x.new_empty(m, n)
        partial_sums = x.new_empty(programs, n, dtype=torch.float32)
        block = triton.next_power_of_2(n)
        backward_kernel[(programs,)](
            dy.contiguous(), x, weight, rstd, dx, partial_sums, x.stride(0), m, n, BLOCK=block
        )
        return dx, partial_sums.sum(0).to(weight.dtype), None
