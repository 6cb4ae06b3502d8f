"""Times adamw beside its peers on the 76 tensors of distilgpt2, and prints a table.

The cases of `bench` have one tensor each. Those show each peer's accuracy, so this only times.
"""

import functools
import statistics
import time
from collections.abc import Callable
from typing import Any

import jax
import jax_layers
import kernelgate
import torch
import torch_layers

ROUNDS = 15
WIDTH = 768
LINEAR = [(WIDTH, 3 * WIDTH), (WIDTH, WIDTH), (WIDTH, 4 * WIDTH), (4 * WIDTH, WIDTH)]
NORM = [(WIDTH,), (WIDTH,)]
BLOCK = [*NORM, *NORM, *LINEAR, *(shape[1:] for shape in LINEAR)]
SHAPES = [(50257, WIDTH), (1024, WIDTH), *BLOCK * 6, *NORM]


def arguments(dtype: torch.dtype) -> dict[str, Any]:
    weights = [torch.randn(shape) for shape in SHAPES]
    return {
        "params": [weight.to(dtype) for weight in weights],
        "master_params": [] if dtype == torch.float32 else weights,
        "grads": [torch.randn(shape, dtype=dtype) for shape in SHAPES],
        "moment1": [torch.randn(shape) for shape in SHAPES],
        "moment2": [torch.rand(shape) for shape in SHAPES],
        "learning_rate": torch.tensor([1e-4]),
        "beta1_pow": torch.tensor([0.9**4]),
        "beta2_pow": torch.tensor([0.999**4]),
        "beta1": 0.9,
        "beta2": 0.999,
        "epsilon": 1e-8,
        "weight_decay": 0.01,
    }


def steps(given: dict[str, Any]) -> dict[str, Callable[[], Any]]:
    in_place = {
        f"{name}_out": given[name] for name in ("params", "master_params", "moment1", "moment2")
    }
    arrays = jax.tree.map(
        lambda value: jax.dlpack.from_dlpack(value) if torch.is_tensor(value) else value, given
    )
    jax_step = jax_layers.Adamw()
    return {
        "ours": functools.partial(kernelgate.ops.adamw, **given, **in_place),
        "torch": functools.partial(torch_layers.fused_adamw, given),
        "compiled": functools.partial(torch_layers.compiled_adamw, given),
        "jax": lambda: [array.block_until_ready() for array in jax.tree.leaves(jax_step(**arrays))],
    }


def seconds(step: Callable[[], Any]) -> float:
    # The threads of the one before go on spinning for a while.
    time.sleep(0.25)
    start = time.perf_counter()
    step()
    return time.perf_counter() - start


def print_row(name: str, dtype: torch.dtype) -> None:
    contenders = steps(arguments(dtype)).values()
    _compiling, *rounds = ([seconds(step) for step in contenders] for _ in range(1 + ROUNDS))
    cells = [name, f"{statistics.median(times[0] for times in rounds) * 1e6:,.0f}"]
    for peer in range(1, len(contenders)):
        ratio = statistics.median(times[peer] / times[0] for times in rounds)
        cells.append(f"{ratio:.2f}\N{MULTIPLICATION SIGN}")
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    torch.set_num_threads(2)
    print("| Type | µs | torch | compiled | jax |\n|---|---|---|---|---|")
    print_row("f32", torch.float32)
    print_row("bf16", torch.bfloat16)
