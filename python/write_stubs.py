"""Writes the files that follow from the built extension. It takes that, and the folder to write to.

They are the types of kernelgate.ops, the types of the keywords of `verify`, `bench` and `compare`,
and the flags of the pytest plug-in, which must not load the extension to learn them.
"""

import importlib.util
import json
import sys
from pathlib import Path
from typing import Any

_GATE_IMPORTS = """\
from collections.abc import Callable, Iterable
from typing import Literal, Unpack
from .._define.definition import Definition
from .keywords import FunctionKeywords, VerifyKeywords
from .options import Path
from .results import Results
"""


def ops_stub(core: Any) -> list[str]:
    from kernelgate._call.signatures import signature_of

    lines = ["import collections.abc", "import typing", "from typing import Any", ""]
    return lines + [
        f"def {op}{signature_of(core.operator(op))}: ..." for op in core.library_operators()
    ]


def gate_stub(core: Any) -> list[str]:
    lines = [_GATE_IMPORTS]
    for name in ("verify", "assert_correct", "bench", "compare"):
        command = core.Command["verify" if name == "assert_correct" else name]
        base = "VerifyKeywords" if command == core.Command.verify else "FunctionKeywords"
        lines.append(f"class _{name}({base}, total=False):")
        for spec in core.options_of(command):
            several = f" | Iterable[{spec.python_type}]" if spec.may_repeat else ""
            lines.append(f"    {spec.name}: {spec.python_type}{several} | None")
        functions = ("base", "head") if name == "compare" else ("function",)
        parameters = [f"{function}: Callable[..., object]" for function in functions]
        parameters += ["op: str | Definition | None = None", f"**options: Unpack[_{name}]"]
        lines.append(f"def {name}({', '.join(parameters)}) -> Results: ...")
    return lines


def main(extension: str, folder: str) -> None:
    spec = importlib.util.spec_from_file_location("kernelgate._core", extension)
    assert spec is not None
    assert spec.loader is not None
    core = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(core)
    from kernelgate._run.flags import argparse_settings

    Path(folder, "ops.pyi").write_text("\n".join(ops_stub(core)) + "\n")
    Path(folder, "gate.pyi").write_text("\n".join(gate_stub(core)) + "\n")
    flags = list(map(argparse_settings, core.options_of(core.Command.pytest)))
    Path(folder, "flags.json").write_text(json.dumps(flags))


if __name__ == "__main__":
    main(*sys.argv[1:])
