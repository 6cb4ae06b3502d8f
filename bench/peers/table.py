"""Prints a result file's timings as the tables of docs/performance.md.

Usage: table.py RESULT_FILE...
"""

import json
import sys
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from formulas import FORMULAS

Timing = dict[str, Any]

LANGUAGE_MODELS = {formula.__name__ for formula in FORMULAS} | {"adamw"}
# By title: the operators, and their peers.
FAMILIES = {
    "Language models": (
        LANGUAGE_MODELS.__contains__,
        ["onednn", "torch", "compiled", "jax", "onnx", "openvino"],
    ),
    "The others": (
        lambda op: op not in LANGUAGE_MODELS,
        ["eigen", "onednn", "torch", "compiled", "paddle", "unfused"],
    ),
}
# The peers' random numbers are so slow that these would swamp a mean.
RANDOM = {"dropout", "fused_dropout_add_layer_norm"}
LEVELS = {"strict": "", "standard": " (standard)", "none": " (fails)"}


def peer_cell(timing: Timing, peer: str) -> str:
    if peer not in timing["peers"]:
        return ""
    ratio = timing["peers"][peer]
    level = LEVELS[timing["peer_levels"][peer]]
    return f"{ratio:.{2 if ratio < 10 else 0}f}\N{MULTIPLICATION SIGN}{level}"


def over_fastest(timing: Timing) -> float:
    """Our speed over that of the fastest peer that is accurate enough."""
    levels = timing["peer_levels"]
    return float(min(ratio for peer, ratio in timing["peers"].items() if levels[peer] != "none"))


def print_table(title: str, timings: list[Timing], peers: list[str]) -> None:
    print(f"**{title}**\n\n| Operator | Type | µs | Roofline | {' | '.join(peers)} |")
    print("|---" * (4 + len(peers)) + "|")
    for timing in timings:
        cells = [timing["op"].replace("_dropout_add_layer_norm", ""), timing["dtype"]]
        if timing.get("disturbed"):
            print(f"| {' | '.join([*cells, 'disturbed'])} |")
            continue
        share = f"{timing['roofline_fraction']:.0%}"
        if "in_cache_share" in timing:
            share += f" ({timing['in_cache_share']:.0%})"
        cells += [f"{timing['seconds'] * 1e6:,.0f}", share]
        print(f"| {' | '.join(cells + [peer_cell(timing, peer) for peer in peers])} |")
    ratios = [
        over_fastest(timing)
        for timing in timings
        if timing["op"] not in RANDOM and not timing.get("disturbed")
    ]
    if ratios:
        print(
            f"\nOver the fastest peer that reaches `standard`, the geometric mean is "
            f"{geometric_mean(ratios):.2f}, and the least {min(ratios):.2f}."
        )
    print()


def main() -> None:
    """A later file's timing of a case replaces an earlier one's."""
    by_id = {
        timing["id"]: timing
        for path in sys.argv[1:]
        for timing in json.loads(Path(path).read_bytes())["timing"]
    }
    for family, (has, peers) in FAMILIES.items():
        for size, is_large in (("small", False), ("large", True)):
            chosen = [
                timing
                for timing in by_id.values()
                if has(timing["op"]) and (timing["bytes"] > 2**25) == is_large
            ]
            if chosen:
                print_table(f"{family}, {size}", chosen, peers)


if __name__ == "__main__":
    main()
