"""Times a training step of SmolLM2-135M, a Llama: eager, compiled, and with our kernels.

It downloads that model. The three take turns, and PyTorch's profiler says how much of each step
went to matrix products, attention's included.
"""

import argparse
import copy
import statistics
import time
from collections.abc import Callable
from typing import Any

import kernelgate.torch as kt
import torch
import transformers

_MODEL = "HuggingFaceTB/SmolLM2-135M"
_BATCH = (4, 128)
_RATE = 1e-4
_PRODUCTS = ("aten::mm", "aten::addmm", "aten::bmm", "aten::_scaled_dot_product_flash")

Step = Callable[[Any], float]


def _training_step(model: Any, optimizer: Any) -> Step:
    def step(tokens: Any) -> float:
        optimizer.zero_grad()
        loss = model(tokens, labels=tokens, use_cache=False).loss
        loss.backward()
        optimizer.step()
        return float(loss.item())

    return step


def _eager(model: Any) -> Step:
    return _training_step(model, torch.optim.AdamW(model.parameters(), lr=_RATE, fused=True))


def _compiled(model: Any) -> Step:
    return _eager(torch.compile(model))


def _ours(model: Any) -> Step:
    kt.swap_modules(model)
    return _training_step(model, kt.AdamW(model.parameters(), lr=_RATE))


_KINDS = {"ours": _ours, "eager": _eager, "compiled": _compiled}


def _profiled(step: Step, tokens: Any, shows_operators: bool) -> tuple[float, float, float]:
    """The loss, the step's seconds, and those outside matrix products."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        start = time.perf_counter()
        loss = step(tokens)
        seconds = time.perf_counter() - start
    totals = profile.key_averages()
    if shows_operators:
        print(totals.table(sort_by="self_cpu_time_total", row_limit=24))
    in_products = sum(total.cpu_time_total for total in totals if total.key.startswith(_PRODUCTS))
    return loss, seconds, seconds - in_products / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=9)
    parser.add_argument("--kinds", nargs="+", choices=_KINDS, default=list(_KINDS))
    parser.add_argument("--operators", action="store_true", help="show each kind's last profile")
    arguments = parser.parse_args()
    loaded = transformers.AutoModelForCausalLM.from_pretrained(_MODEL, dtype=torch.float32).train()
    steps = {kind: _KINDS[kind](copy.deepcopy(loaded)) for kind in arguments.kinds}
    first, *batches = torch.randint(loaded.config.vocab_size, (1 + arguments.steps, *_BATCH))
    for step in steps.values():
        step(first)
    rounds = [
        {
            kind: _profiled(step, tokens, arguments.operators and tokens is batches[-1])
            for kind, step in steps.items()
        }
        for tokens in batches
    ]
    base = arguments.kinds[0]
    print(f"| Step | Last loss | Whole | Over {base} | Outside products | Over {base} |")
    print("|---" * 6 + "|")
    for kind in steps:
        cells = [kind, f"{rounds[-1][kind][0]:.4f}"]
        for part in (1, 2):
            seconds = statistics.median(turn[kind][part] for turn in rounds)
            ratio = statistics.median(turn[kind][part] / turn[base][part] for turn in rounds)
            cells += [f"{seconds:.2f} s", f"{ratio:.2f}\N{MULTIPLICATION SIGN}"]
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
