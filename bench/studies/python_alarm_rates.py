"""Measures how often `kernelgate.compare` cries wolf, and how often it sees a slowdown of 10%.

Usage, on a machine that is doing nothing else: python bench/studies/python_alarm_rates.py [RUNS]
"""

import sys
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import kernelgate
import torch

Kernel = Callable[..., Any]


def rms_norm(x: Any, weight: Any) -> Any:
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-6) * weight


def swiglu(gate: Any, up: Any) -> Any:
    return torch.nn.functional.silu(gate) * up


def softmax(x: Any) -> Any:
    return x.softmax(-1)


INPUTS: dict[Kernel, list[str]] = {rms_norm: ["M N", "N"], swiglu: ["M N"] * 2, softmax: ["M N"]}


def stretched(kernel: Kernel, factor: float) -> Kernel:
    def call(*tensors: Any) -> Any:
        start = time.perf_counter()
        result = kernel(*tensors)
        end = start + factor * (time.perf_counter() - start)
        while time.perf_counter() < end:
            pass
        return result

    return call


def main() -> None:
    runs = int(sys.argv[1]) if sys.argv[1:] else 100
    cases = [
        (formula, kernelgate.define(formula, inputs=inputs)) for formula, inputs in INPUTS.items()
    ]
    for label, factor in [("identical", 1.0), ("head 10% slower", 1.1)]:
        verdicts: Counter[str] = Counter()
        start = time.monotonic()
        for run in range(runs):
            kernel, op = cases[run % len(cases)]
            base, head = stretched(kernel, 1), stretched(kernel, factor)
            results = kernelgate.compare(base, head, op, dtype="f32", shape=(512, 1024))
            verdicts.update(comparison.verdict for comparison in results.comparisons)
        print(f"{label}: {dict(verdicts)}, {(time.monotonic() - start) / runs:.1f} s a run")


if __name__ == "__main__":
    main()
