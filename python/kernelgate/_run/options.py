"""The engine's options, by the names that its table in engine/option_table.cc gives them."""

import os
import shlex
from collections.abc import Iterable

from .. import _core
from .._core import Command

Path = str | os.PathLike[str]


def names_of(command: Command) -> list[str]:
    return [spec.name for spec in _core.options_of(command)]


def each(name: str, value: object) -> list[object]:
    """Lists the values of an option that takes one or several."""
    if value is None:
        return []
    values = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not values:
        raise _core.Error(f"{name} is empty, so there is nothing to check")
    return values


def set_options(options: _core.Options, **values: object) -> None:
    """Passes each value but None to the engine, which raises Error for a bad one."""
    for name, given in values.items():
        spec = _core.option_named(name)
        for value in each(name, given) if spec.may_repeat or given is None else [given]:
            options.set(spec, os.fsencode(value if isinstance(value, os.PathLike) else str(value)))


def make_options(command: Command, **values: object) -> _core.Options:
    options = _core.default_options(command)
    set_options(options, **values)
    return options


def words_of(options: _core.Options, name: str) -> list[str]:
    """Spells an option's values as a command line would."""
    return list(map(os.fsdecode, options.words(_core.option_named(name))))


def replay_flags(options: _core.Options, command: Command) -> str:
    """Spells the flags that repeat a run, as a shell reads them."""
    return shlex.join(map(os.fsdecode, options.replay_arguments(command)))
