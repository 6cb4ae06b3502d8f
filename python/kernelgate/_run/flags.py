"""The program's flags, for the commands that are written in Python."""

import argparse
import sys
from collections.abc import Callable
from typing import Any

from .. import _core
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
