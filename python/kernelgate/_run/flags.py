"""The program's flags, for the commands that are written in Python."""

import argparse
import sys
from collections.abc import Callable
from typing import Any, get_args

from .. import _core
from .._call.frameworks import named
from .._define.definition import Allow
from .options import make_options, names_of
from .results import Results


def argparse_settings(spec: _core.OptionSpec) -> dict[str, Any]:
    settings = {"dest": spec.name, "help": spec.help.replace("%", "%%")}
    if not spec.value_name:
        return settings | {"action": "store_const", "const": True}
    return settings | {
        "metavar": spec.value_name,
        "action": "append" if spec.may_repeat else "store",
    }


def add_flags(parser: argparse.ArgumentParser, command: _core.Command) -> None:
    for spec in _core.options_of(command):
        if spec.is_positional:
            parser.add_argument(spec.name, nargs="*", metavar=spec.value_name, help=spec.help)
        else:
            parser.add_argument(spec.flag, **argparse_settings(spec))


def solution_parser(package: str, description: str) -> argparse.ArgumentParser:
    """For a command that judges a solution of a benchmark's problem."""
    parser = argparse.ArgumentParser(
        prog=f"python -m kernelgate.{package}",
        description=description,
        epilog="The other flags and the exit status are those of `kernelgate verify`.",
        allow_abbrev=False,
    )
    parser.add_argument("--device", help="by default cuda if PyTorch has a GPU, and else cpu")
    parser.add_argument("--allow", action="append", default=[], choices=get_args(Allow))
    add_flags(parser, _core.Command.problem)
    return parser


def device_from(given: argparse.Namespace) -> str:
    return given.device or ("cuda" if named("torch").module.cuda.is_available() else "cpu")


def options_from(given: argparse.Namespace, command: _core.Command) -> _core.Options:
    values = {name: getattr(given, name) for name in names_of(command)}
    return make_options(command, **{name: value for name, value in values.items() if value != []})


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
