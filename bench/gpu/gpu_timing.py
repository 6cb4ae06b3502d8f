"""The step of check-gpu that times our kernels beside PyTorch's. It takes `cuda` or `cpu`."""

import logging
import sys
from typing import Any

import kernelgate
import torch
from torch.nn import functional

Tensor = Any


def rms_norm(x: Tensor, weight: Tensor) -> Tensor:
    return functional.rms_norm(x, x.shape[-1:], weight, 1e-6)


def layer_norm(x: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
    return functional.layer_norm(x, x.shape[-1:], scale, bias)


def softmax(x: Tensor) -> Tensor:
    return x.softmax(-1)


def gelu(x: Tensor) -> Tensor:
    return functional.gelu(x)


def swiglu(gate: Tensor, up: Tensor) -> Tensor:
    return functional.silu(gate) * up


def main(backend: str) -> int:
    """Each function is checked first, and our kernel of that backend is its peer."""
    shape = (512, 1024) if backend == "cpu" else (8192, 4096)
    # Its warning about a missing toolkit would land in the table.
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)
    print(f"PyTorch's kernels in bf16, {shape[0]}x{shape[1]}. Above 1, ours is faster.")
    print(f"{'':22}{'microseconds':>14}{'of roofline':>13}{'time over ours':>16}")
    status = 0
    for function in (rms_norm, softmax, swiglu, layer_norm, gelu):
        op = function.__name__
        for name, kernel in (("eager", function), ("compiled", torch.compile(function))):
            results = kernelgate.bench(
                kernel, op, framework="torch", device=backend, dtype="bf16", shape=shape
            )
            if results.timings and results.timings[0].disturbed:
                print(f"{op:12}{name:10}{'disturbed':>14}", flush=True)
                continue
            if not results.timings or backend not in results.timings[0].peers:
                print(f"{op}, {name}, is not timed beside ours:\n{results}", flush=True)
                status = 1
                continue
            timing = results.timings[0]
            figures = f"{timing.seconds * 1e6:14.1f}{timing.roofline_fraction:13.0%}"
            print(f"{op:12}{name:10}{figures}{1 / timing.peers[backend]:16.2f}", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
