"""Times our CPU kernels beside every peer, in one process and in the same rounds.

Usage: measure.py LIBRARY_FOLDER RESULT_FILE [FLAG...], with the flags of `kernelgate bench`.
"""

import argparse
import ctypes
import importlib
import os
import sys
from pathlib import Path

THREADS = 2
M_ARENA_MAX = -8


def main() -> int:
    folder, result_file, *words = sys.argv[1:]
    plugins = {name: Path(folder, f"libkernelgate_{name}.so") for name in ("onednn", "unfused")}
    # Paddle would otherwise take one thread.
    os.environ["OMP_NUM_THREADS"] = str(THREADS)
    # JAX allocates its outputs on other threads, whose own arenas keep no large freed block.
    ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
    # First, or the loader would give it Paddle's older oneDNN and the system's older libstdc++.
    ctypes.CDLL(str(plugins["onednn"].absolute()))
    torch = importlib.import_module("torch_kernels")
    layers, jax, onnx = (
        importlib.import_module(f"{name}_layers") for name in ("torch", "jax", "onnx")
    )
    paddle = importlib.import_module("kernelgate.audit._paddle")
    paddle.paddle.base.core.set_num_threads(THREADS)
    torch.torch.set_num_threads(THREADS)
    packages = (torch.torch, paddle.paddle, jax.jax, onnx.onnxruntime, onnx.openvino)
    print(
        ", ".join(f"{package.__name__} {package.__version__}" for package in packages), flush=True
    )

    from kernelgate._core import Command, Task
    from kernelgate._run.engine import Functions, run
    from kernelgate._run.flags import add_flags, options_from
    from kernelgate._run.options import replay_flags

    parser = argparse.ArgumentParser()
    add_flags(parser, Command.peers)
    parser.set_defaults(
        threads=THREADS, json=result_file, plugin=list(plugins.values()), peer=list(plugins)
    )
    peers = {
        "torch": torch.EAGER + layers.EAGER,
        "compiled": torch.COMPILED + layers.COMPILED,
        "paddle": paddle.KERNELS,
        "jax": jax.KERNELS,
        "onnx": onnx.ONNX_RUNTIME,
        "openvino": onnx.OPENVINO,
    }
    results = run(
        Task.bench,
        options_from(parser.parse_args(words), Command.peers),
        Functions({}, peers),
        lambda repeating: f"kernelgate verify {replay_flags(repeating, Command.peers)}",
    )
    print(results)
    return 0 if results else 1


if __name__ == "__main__":
    sys.exit(main())
