"""Times our CPU kernels beside every peer, in one process and in the same rounds.

Usage: measure.py LIBRARY_FOLDER RESULT_FILE [FLAG...], with the flags of `kernelgate bench`.
"""

import ctypes
import importlib
import os
import shlex
import sys
from pathlib import Path

THREADS = 2


def main() -> int:
    folder, result_file, *flags = sys.argv[1:]
    plugins = {name: Path(folder, f"libkernelgate_{name}.so") for name in ("onednn", "unfused")}
    # Paddle would otherwise take one thread.
    os.environ["OMP_NUM_THREADS"] = str(THREADS)
    # First, or the loader would give it Paddle's older oneDNN and the system's older libstdc++.
    ctypes.CDLL(str(plugins["onednn"].absolute()))
    torch = importlib.import_module("torch_kernels")
    paddle = importlib.import_module("kernelgate.audit._paddle")
    paddle.paddle.base.core.set_num_threads(THREADS)
    torch.torch.set_num_threads(THREADS)
    print(f"torch {torch.torch.__version__}, paddle {paddle.paddle.__version__}", flush=True)

    words = ["bench", "--threads", str(THREADS), "--json", result_file, *flags]
    for name, path in plugins.items():
        words += ["--plugin", str(path), "--peer", name]
    results = importlib.import_module("kernelgate._gate").perform(
        words,
        {"torch": torch.EAGER, "compiled": torch.COMPILED, "paddle": paddle.KERNELS},
        lambda replay: shlex.join(["kernelgate", "verify", *replay]),
        role="--peer",
    )
    print(results)
    return 0 if results else 1


if __name__ == "__main__":
    sys.exit(main())
