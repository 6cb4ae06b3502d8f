import argparse
import importlib
import os
import sys

from .._call.bound_call import AnyKernel
from .._call.defined_kernel import DefinedKernel
from .._call.frameworks import named
from .._core import Command, Error, Options, Task
from .._run.engine import Functions, run
from .._run.flags import add_flags, exit_status_of, options_from
from .._run.options import replay_flags, set_options, words_of
from .._run.results import Results


def _layer_kernels(subject: str, options: Options) -> list[AnyKernel]:
    from . import _layers

    functions = _layers.FUNCTIONS
    if subject == "liger":
        try:
            functions = importlib.import_module("._liger", __package__).FUNCTIONS
        except ModuleNotFoundError as error:
            raise Error(f"{error}; install liger-kernel and triton") from None
    if subject == "torch-compile":
        functions = _layers.compiled_functions()
    asked_for = words_of(options, "op") or words_of(options, "case")
    asked_for = [name.partition("/")[0].lower() for name in asked_for]
    return [
        DefinedKernel(_layers.definition_of(name), function)
        for name, function in functions.items()
        if name in asked_for or not asked_for
    ]


def _audit(subject: str, options: Options, program: str) -> Results:
    if subject == "liger":
        os.environ["TRITON_INTERPRET"] = "1"
    framework = named("paddle" if subject == "paddle" else "torch")
    print(framework.name, framework.module.__version__, flush=True)
    if subject in ("torch", "paddle"):
        kernels = importlib.import_module(f"._{subject}", __package__).KERNELS
    else:
        kernels = _layer_kernels(subject, options)
        if not kernels:
            raise Error(f"{subject} has none of the operators that were asked for")
        if not any(words_of(options, name) for name in ("dtype", "case", "files")):
            set_options(options, dtype="f32,f16,bf16")
    return run(
        Task.verify,
        options,
        Functions({subject: kernels}),
        lambda repeating: f"{program} {subject} {replay_flags(repeating, Command.audit)}",
    )


def main() -> int:
    subjects = ["torch", "paddle", "torch-layers", "torch-compile", "liger"]
    parser = argparse.ArgumentParser(
        prog="python -m kernelgate.audit",
        usage=f"%(prog)s {{{','.join(subjects)}}} [CASEFILE...] [FLAG...]",
        description="Checks a library's CPU operators against the references.",
        epilog="The files, these flags and the exit status are as for `kernelgate verify`.",
        allow_abbrev=False,
    )
    parser.add_argument("library", choices=subjects, type=str.lower)
    add_flags(parser, Command.audit)
    given = parser.parse_intermixed_args()
    return exit_status_of(
        lambda: _audit(given.library, options_from(given, Command.audit), parser.prog)
    )


if __name__ == "__main__":
    sys.exit(main())
