"""Counts the sampled limit's false alarms: sound kernels for deep blocks, forward and backward.

Usage: python bench/studies/deep_false_alarms.py [--seeds 20] [--sweep] [BLOCK...]
"""

import argparse
import json
from collections import Counter
from collections.abc import Callable
from typing import Any

import kernelgate
import torch
from deep_blocks import BLOCKS, Block, Eager, Tensor, recurrence
from deep_jax import in_jax
from deep_kernels import STEPS, in_f32
from kernelgate import _core
from kernelgate._call.defined_kernel import DefinedKernel
from kernelgate._run.engine import Functions, run
from kernelgate._run.options import make_options

TYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
Kernel = Callable[..., Tensor]


def compiled(block: Block) -> Kernel:
    torch.compiler.reset()
    if block.formula is not recurrence:
        return torch.compile(block.by(Eager()))  # type: ignore[no-any-return]
    # Unrolled, its 256 steps would take many minutes to compile.
    step = torch.compile(lambda term, state, weight: torch.tanh(term + state @ weight.T))

    def kernel(x: Tensor, w_in: Tensor, w_state: Tensor) -> Tensor:
        states = [torch.zeros_like(x[0])]
        for term in x @ w_in.T:
            states.append(step(term, states[-1], w_state))
        return torch.stack(states[1:])

    return kernel


def kernels_for(name: str, left_out: list[str]) -> dict[str, Kernel]:
    block = BLOCKS[name]
    has_attention = name in ("attention", "decoder", "four_decoders")
    kernels = {
        kind: block.by(steps)
        for kind, steps in STEPS.items()
        if has_attention or not kind.startswith(("sdpa", "online"))
    }
    kernels |= {"in_f32": in_f32(block), "jax": in_jax(block), "compiled": compiled(block)}
    return {kind: kernel for kind, kernel in kernels.items() if kind not in left_out}


def cases_of(op: Any, kernels: dict[str, Kernel], **options: object) -> list[dict[str, Any]]:
    """The kernels share each case's reference."""
    backends = Functions({name: [DefinedKernel(op, kernel)] for name, kernel in kernels.items()})
    chosen = make_options(_core.Command.verify, op=op.name, **options)
    results = run(_core.Task.verify, chosen, backends, str, layouts=False)
    return list(json.loads(results._file_text)["accuracy"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    add = parser.add_argument
    add("blocks", nargs="*", default=list(BLOCKS))
    add("--seeds", type=int, default=20)
    add("--sweep", action="store_true", help="the default sweep, and not just its ordinary case")
    add("--dtype", nargs="+", default=list(TYPES))
    add("--without", nargs="+", default=[], metavar="KERNEL")
    given = parser.parse_args()
    totals: Counter[str] = Counter()
    for name in given.blocks:
        for dtype in given.dtype:
            inputs = BLOCKS[name].inputs(TYPES[dtype])
            op = kernelgate.define(BLOCKS[name].by(Eager()), inputs=inputs, backward=True)
            shape = "x".join(map(str, inputs[0].shape))
            chosen = {} if given.sweep else {"case": f"block/{dtype}/{shape}/normal/unit_gain"}
            kernels = kernels_for(name, given.without)
            cases = [
                case
                for seed in range(given.seeds)
                for case in cases_of(op, kernels, dtype=dtype, seed=seed, **chosen)
            ]
            verdicts = Counter(case["verdict"] for case in cases)
            totals += verdicts
            passes = [case for case in cases if case["verdict"] == "pass"]
            closest = max(passes, key=lambda case: case.get("sampled_used", 0))
            print(
                f"{name} {dtype}: {dict(verdicts)}; at most {closest['sampled_used']:.2f} of the"
                f" sampled limit, by {closest['backend']}",
                flush=True,
            )
            for case in cases:
                if case["verdict"] in ("fail", "crash"):
                    print("  ", case["id"], case["backend"], case.get("check"), case["limit_used"])
    print(dict(totals))


if __name__ == "__main__":
    main()
