"""Times the gate on one case of a production size, beside PyTorch running the same reference.

Each workload runs in a process of its own, whose memory is capped. The gate's time is all of
`verify` but the kernel's own calls, so it includes making the inputs and staging them twice.
"""

import argparse
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import kernelgate
import torch

_MEMORY_CAP = 8_000_000_000
_ROUNDS = 3


def rms_norm(x: Any, weight: Any) -> Any:
    wide = x.float()
    return (wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + 1e-6)).to(x.dtype) * weight


def matmul(a: Any, b: Any) -> Any:
    return (a.float() @ b.float()).to(a.dtype)


def attention(q: Any, k: Any, v: Any) -> Any:
    scores = q.float() @ k.float().transpose(-1, -2) / q.shape[-1] ** 0.5
    is_future = torch.ones(q.shape[-2], q.shape[-2], dtype=torch.bool).triu(1)
    return (scores.masked_fill(is_future, -torch.inf).softmax(-1) @ v.float()).to(q.dtype)


def log_softmax(x: Any) -> Any:
    return x.float().log_softmax(-1).to(x.dtype)


@dataclass(frozen=True)
class _Workload:
    reference: Callable[..., Any]
    inputs: list[str]
    sizes: dict[str, int]

    def tensors(self, dtype: Any) -> list[Any]:
        shapes = [[self.sizes[name] for name in axes.split()] for axes in self.inputs]
        return [torch.empty(shape, dtype=dtype).uniform_(-2, 2) for shape in shapes]


_WORKLOADS = {
    "rms_norm": _Workload(rms_norm, ["M N", "N"], {"M": 4096, "N": 4096}),
    "matmul": _Workload(matmul, ["M K", "K N"], {"M": 4096, "K": 4096, "N": 4096}),
    "attention": _Workload(attention, ["H S D"] * 3, {"H": 8, "S": 4096, "D": 128}),
    "log_softmax": _Workload(log_softmax, ["M N"], {"M": 2048, "N": 131072}),
}


def _seconds_of_reference(workload: _Workload, dtype: Any) -> float:
    tensors = workload.tensors(dtype)
    # The references widen to f32, which must not narrow an f64 run.
    torch.Tensor.float, usual = (lambda tensor: tensor), torch.Tensor.float
    start = time.perf_counter()
    workload.reference(*tensors)
    seconds = time.perf_counter() - start
    torch.Tensor.float = usual
    return seconds


def _verify(workload: _Workload, op: Any, is_tile_wrong: bool) -> tuple[Any, float]:
    """The results, and the seconds spent outside the kernel."""
    in_kernel = 0.0

    def kernel(*tensors: Any) -> Any:
        nonlocal in_kernel
        start = time.perf_counter()
        result = workload.reference(*tensors)
        if is_tile_wrong:
            rows = result.view(-1, result.shape[-1])
            top, left = rows.shape[0] * 5 // 8, rows.shape[1] * 3 // 8
            rows[top : top + 16, left : left + 16] *= 1.05
        in_kernel += time.perf_counter() - start
        return result

    case = f"{op.name}/bf16/{'x'.join(map(str, workload.sizes.values()))}/normal"
    start = time.perf_counter()
    results = kernelgate.verify(kernel, op=op, case=case)
    return results, time.perf_counter() - start - in_kernel


def _measure(name: str, rounds: int) -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_CAP, _MEMORY_CAP))
    workload = _WORKLOADS[name]
    op = kernelgate.define(workload.reference, inputs=workload.inputs)
    gate: list[float] = []
    in_f32, in_f64 = [], []
    for _ in range(rounds):
        results, seconds = _verify(workload, op, is_tile_wrong=False)
        if not gate:
            gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
        gate.append(seconds)
        in_f32.append(seconds / _seconds_of_reference(workload, torch.float32))
        in_f64.append(seconds / _seconds_of_reference(workload, torch.float64))
    wrong, _ = _verify(workload, op, is_tile_wrong=True)
    print(
        f"| {name} | {statistics.median(gate):.1f} s | {statistics.median(in_f32):.1f}x "
        f"| {statistics.median(in_f64):.1f}x | {gigabytes:.1f} GB | {results.verdict} "
        f"| {wrong.verdict} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", nargs="?", choices=_WORKLOADS)
    parser.add_argument("--rounds", type=int, default=_ROUNDS)
    arguments = parser.parse_args()
    if arguments.workload:
        _measure(arguments.workload, arguments.rounds)
        return
    print("| Reference | Time | Over f32 | Over f64 | Memory | Right kernel | One tile 5% off |")
    print("|---|---|---|---|---|---|---|", flush=True)
    for name in _WORKLOADS:
        subprocess.run([sys.executable, __file__, name, f"--rounds={arguments.rounds}"], check=True)


if __name__ == "__main__":
    main()
