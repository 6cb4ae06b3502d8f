"""The program's flags, for the commands that are written in Python."""

import argparse
import dataclasses
import os
import shlex
import sys
from collections.abc import Callable

from .. import _core
from .engine import Options
from .results import Results


def seconds(text: str) -> float:
    if not float(text) > 0:
        raise ValueError(text)
    return float(text)


def add_shared_flags(parser: argparse.ArgumentParser) -> None:
    """Those of both `kernelgate verify` and `kernelgate bench`."""
    for flag, field, value in [
        ("--op", "operators", "LIST"),
        ("--dtype", "dtypes", "LIST"),
        ("--shape", "shapes", "SHAPE"),
        ("--case", "case_ids", "ID"),
        ("--backend", "backends", "LIST"),
        ("--plugin", "plugins", "LIBRARY"),
        ("--xpu", "xpu", "NAME=VALUE,..."),
    ]:
        parser.add_argument(flag, dest=field, action="append", metavar=value)
    for flag in ("--profile", "--level", "--seed", "--shard", "--simd", "--threads"):
        parser.add_argument(flag)
    parser.add_argument("--json", dest="result_file", metavar="FILE")


def add_verify_flags(parser: argparse.ArgumentParser) -> None:
    add_shared_flags(parser)
    parser.add_argument("case_files", nargs="*", metavar="CASEFILE")
    parser.add_argument("--input", dest="inputs", action="append", metavar="NAME=FILE[:TENSOR]")
    parser.add_argument("--attr", dest="attributes", action="append", metavar="NAME=VALUE")
    parser.add_argument("--budget", type=seconds, metavar="SECONDS")
    parser.add_argument("--baseline", metavar="FILE")
    parser.add_argument(
        "--failures", dest="failures_folder", default="kernelgate-failures", metavar="FOLDER"
    )
    # Python's kernels always run in this process, so these change nothing.
    parser.add_argument("--in-process", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--jobs", type=int, help=argparse.SUPPRESS)


def options_of(given: argparse.Namespace) -> Options:
    names = {field.name for field in dataclasses.fields(Options)}
    return Options(
        **{
            name: value
            for name, value in vars(given).items()
            if name in names and value is not None
        }
    )


def verify_flags(repeating: _core.Options) -> str:
    """The flags that verify one case again, as a shell reads them."""
    return shlex.join(map(os.fsdecode, repeating.verify_arguments()))


def exit_status_of(perform: Callable[[], Results]) -> int:
    """Prints the results or the error, as the program does."""
    try:
        results = perform()
    except _core.Error as error:
        print(f"kernelgate: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("kernelgate: interrupted", file=sys.stderr)
        return 130
    print(results)
    return 0 if results else 1
