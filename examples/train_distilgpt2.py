"""Trains distilgpt2 with PyTorch's kernels and with ours, and compares the losses and the speed.

It needs kernelgate with its extra [torch], and transformers. The lines that swap our kernels in are
those of `with_kernelgate`.
"""

import argparse
import copy
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import kernelgate.torch as kt
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

RATE = 1e-4
Step = Callable[[torch.Tensor], float]


def with_pytorch(model: Any) -> Step:
    optimizer = torch.optim.AdamW(model.parameters(), lr=RATE, fused=True)
    return training_step(model, optimizer, torch.nn.functional.cross_entropy)


def with_kernelgate(model: Any) -> Step:
    kt.swap_modules(model)
    optimizer = kt.AdamW(model.parameters(), lr=RATE)
    return training_step(model, optimizer, kt.cross_entropy)


def training_step(model: Any, optimizer: Any, cross_entropy: Callable[..., Any]) -> Step:
    def step(tokens: torch.Tensor) -> float:
        optimizer.zero_grad()
        logits = model(tokens[:, :-1], use_cache=False).logits
        loss = cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())
        loss.backward()
        optimizer.step()
        return float(loss.item())

    return step


def timed(step: Step, tokens: torch.Tensor) -> float:
    start = time.perf_counter()
    step(tokens)
    return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a hub's name or a folder")
    parser.add_argument("--steps", type=int, default=20)
    given = parser.parse_args()
    loaded = AutoModelForCausalLM.from_pretrained(given.model, dtype=torch.float32)
    # Any text will do, and Python's library has plenty.
    text = "".join(
        Path(str(module.__file__)).read_text("utf-8") for module in (argparse, statistics)
    )
    tokens = AutoTokenizer.from_pretrained(given.model)(text, verbose=False)["input_ids"]
    batches = torch.tensor(tokens).unfold(0, 129, 128).split(4)[: given.steps]
    models = [copy.deepcopy(loaded).eval() for _ in range(2)]
    theirs, ours = with_pytorch(models[0]), with_kernelgate(models[1])

    losses = [(theirs(batch), ours(batch)) for batch in batches]
    apart = max(abs(own / other - 1) for other, own in losses)
    print(f"Without dropout the loss goes from {losses[0][1]:.4f} to {losses[-1][1]:.4f}.")
    print(f"In {len(losses)} steps it is at most {apart:.1e} from PyTorch's, relatively.")

    for model in models:
        model.train()
    times = [(timed(theirs, batch), timed(ours, batch)) for batch in batches]
    ratio = statistics.median(other / own for other, own in times)
    seconds = statistics.median(own for _, own in times)
    print(
        f"With dropout a step takes {seconds:.2f} s, and is {ratio:.2f} times as fast as PyTorch's."
    )
    return 0 if apart <= 1e-4 else 1


if __name__ == "__main__":
    sys.exit(main())
