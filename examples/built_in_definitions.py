"""Four built-in operators, defined again from PyTorch formulas alone.

Usage: built_in_definitions.py FOLDER. `kernelgate selftest --operator FILE` then scores each
derived limit on the planted faults of the hand-written one, whose arguments have the same names.
"""

import sys
from pathlib import Path
from typing import Any

import kernelgate
import torch
from kernelgate import Input

Tensor = Any


def widened(x: Tensor) -> Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32))


def layer_norm(
    x: Tensor, scale: Tensor, bias: Tensor, epsilon: float, begin_norm_axis: int
) -> dict[str, Tensor]:
    rows = widened(x).flatten(begin_norm_axis)
    variance, mean = torch.var_mean(rows, -1, correction=0, keepdim=True)
    normalised = ((rows - mean) * torch.rsqrt(variance + epsilon)).to(x.dtype)
    x.copy_((widened(normalised) * scale + bias).reshape(x.shape))
    return {"mean": mean[:, 0], "variance": variance[:, 0]}


def layer_norm_grad(
    x: Tensor, scale: Tensor, dy: Tensor, begin_norm_axis: int, epsilon: float = 1e-5
) -> dict[str, Tensor]:
    x, dx, dy = x.flatten(begin_norm_axis), dy, dy.flatten(begin_norm_axis)
    variance, mean = torch.var_mean(widened(x), -1, correction=0, keepdim=True)
    inverse = torch.rsqrt(variance + epsilon)
    h = (x - mean) * inverse
    sums = {"dbias": widened(dy).sum(0)}
    q = widened(dy)
    if scale is not None:
        sums = {"dbias": dy.sum(0), "dscale": (dy * h).sum(0).to(scale.dtype)}
        q = q * scale
    centred = q - q.mean(-1, keepdim=True) - h * (q * h).mean(-1, keepdim=True)
    dx.copy_((inverse * centred).reshape(dx.shape))
    return sums


def clip_by_norm(x: Tensor, max_norm: float) -> None:
    x.copy_(widened(x) * (max_norm / widened(x).norm()).clamp(max=1))


def column_sum(x: Tensor) -> dict[str, Tensor]:
    return {"y": x.sum(0)}


def main(folder: Path) -> None:
    every_type = ["f32", "f64", "f16", "bf16"]
    kernelgate.define(
        layer_norm,
        inputs=["M A N", "A*N", "A*N"],
        dims={"A": [1, 2]},
        attributes={"epsilon": [1e-5, 1e-12], "begin_norm_axis": [1, -2]},
    ).save(folder / "layer_norm.json", dtype=every_type)
    kernelgate.define(
        layer_norm_grad,
        inputs=["M A N", Input("A*N", optional=True), "M A N"],
        dims={"A": [1, 2]},
        attributes={"begin_norm_axis": [1]},
    ).save(folder / "layer_norm_grad.json", dtype=every_type)
    kernelgate.define(clip_by_norm, inputs=["N"], attributes={"max_norm": [1.0, 1e-3]}).save(
        folder / "clip_by_norm.json", dtype=every_type
    )
    kernelgate.define(column_sum, inputs=["M N"]).save(folder / "column_sum.json", dtype=every_type)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
