"""Counts the FlashInfer Trace definitions that are judged with their references unedited.

Usage: flashinfer_counts.py [--bytes N] DEFINITION.json...

Each is tried on its ordinary case, where every variable axis is about 7. A mixture of experts gets
two tokens.
"""

import argparse
import math
import time
from collections import Counter
from pathlib import Path

import kernelgate
from judged import shortfall
from kernelgate.flashinfer._definition import TraceDefinition


def _constant_bytes(definition: TraceDefinition) -> int:
    sizes = dict.fromkeys([*definition.variables, *definition.formulas], 1) | definition.constants
    return sum(
        math.prod(argument.shape(sizes)) * getattr(argument.dtype, "itemsize", 4)
        for argument in definition.inputs
    )


def outcome_of(path: Path, most_bytes: int) -> tuple[str, str]:
    """The kind of outcome, and its details."""
    try:
        if _constant_bytes(TraceDefinition(path)) > most_bytes:
            return "too large", ""
        found = shortfall(
            kernelgate.define(path, dims={"seq_len": 2} if "moe" in path.stem else {})
        )
    except kernelgate.Error as error:
        kinds = {
            "has no reference": "no reference",
            "draws random numbers": "draws random numbers",
            "NameError": "calls a function that the file lacks",
            "needs a workload": "needs a workload",
        }
        return next((kinds[text] for text in kinds if text in str(error)), "refused"), str(error)
    return ("not judged", found) if found else ("judged", "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument(
        "--bytes", type=int, default=2_500_000_000, help="the most for fixed-size inputs"
    )
    given = parser.parse_args()
    counts: Counter[str] = Counter()
    for path in given.paths:
        start = time.perf_counter()
        kind, details = outcome_of(path, given.bytes)
        counts[kind] += 1
        seconds = time.perf_counter() - start
        print(
            f"{path.stem}: {kind}, {seconds:.0f} s. {' '.join(details.split())[:300]}", flush=True
        )
    print(*(f"{count} {kind}" for kind, count in counts.most_common()), sep="\n")


if __name__ == "__main__":
    main()
