"""Writes the types of kernelgate.ops. It takes the built extension, and the file to write."""

import importlib.util
import sys
from pathlib import Path


def main(extension: str, stub: str) -> None:
    spec = importlib.util.spec_from_file_location("kernelgate._core", extension)
    assert spec is not None
    assert spec.loader is not None
    core = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(core)
    from kernelgate._call.signatures import signature_of

    lines = ["import collections.abc", "import typing", "from typing import Any", ""]
    lines += [f"def {op}{signature_of(core.operator(op))}: ..." for op in core.library_operators()]
    Path(stub).write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
