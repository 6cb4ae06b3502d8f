"""Prints a result file's timings as the tables of docs/performance.md.

Usage: table.py RESULT_FILE
"""

import json
import sys
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean
from typing import Any

Timing = dict[str, Any]

PEERS = ["eigen", "onednn", "torch", "compiled", "paddle", "unfused"]
RANDOM = {"dropout", "fused_dropout_add_layer_norm"}
LEVELS = {"strict": "strict", "standard": "standard", "none": "fails"}


def peer_cell(timing: Timing, peer: str) -> str:
    if peer not in timing["peers"]:
        return ""
    ratio = timing["peers"][peer]
    level = LEVELS[timing["peer_levels"][peer]]
    return f"{ratio:.{2 if ratio < 10 else 0}f}\N{MULTIPLICATION SIGN} ({level})"


def print_table(shape: str, timings: list[Timing]) -> None:
    print(f"**{shape}**\n\n| Operator | Type | µs | Roofline | {' | '.join(PEERS)} |")
    print("|---" * (4 + len(PEERS)) + "|")
    for timing in timings:
        cells = [timing["op"].replace("_dropout_add_layer_norm", ""), timing["dtype"]]
        cells += [f"{timing['seconds'] * 1e6:,.0f}", f"{timing['roofline_fraction']:.0%}"]
        print(f"| {' | '.join(cells + [peer_cell(timing, peer) for peer in PEERS])} |")
    plain = [one for one in timings if one["op"] not in RANDOM and "torch" in one["peers"]]
    if plain:
        mean = geometric_mean(one["peers"]["torch"] for one in plain)
        print(f"\nGeometric mean over `torch`, without the random operators: {mean:.1f}.")
    print()


def main() -> None:
    by_shape = defaultdict(list)
    for timing in json.loads(Path(sys.argv[1]).read_bytes())["timing"]:
        by_shape["x".join(map(str, timing["shape"]))].append(timing)
    for shape, timings in by_shape.items():
        print_table(shape, timings)


if __name__ == "__main__":
    main()
