"""The Python call that repeats one case."""

from collections.abc import Callable, Mapping
from typing import Any

from .._core import Command, Options
from .options import names_of, words_of
from .subjects import is_module, name_of


def _spelling_of(function: Any, otherwise: str) -> str:
    """A compiled function has the name of its source."""
    name = name_of(function, otherwise)
    is_compiled = hasattr(function, "_torchdynamo_orig_callable") and not is_module(function)
    return f"torch.compile({name})" if is_compiled and name != otherwise else name


def replay_speller(
    functions: Mapping[str, object],
    naming: Mapping[str, str],
    kept: Mapping[str, Any],
    keywords: Mapping[str, Any],
) -> Callable[[Options], str]:
    """`naming` spells the operator. Every replay has `kept`, and those `keywords` that matter."""
    otherwise = ["function"] if len(functions) == 1 else ["base", "head"]
    spellings = dict(zip(functions, map(_spelling_of, functions.values(), otherwise), strict=True))
    replayed = set(names_of(Command.replay)) & keywords.keys() - {"case", "files", "level", "seed"}
    repeated = {
        command: {name: keywords[name] for name in names_of(command) if name in replayed}
        for command in (Command.verify, Command.compare)
    }

    def spell(repeating: Options) -> str:
        source: dict[str, object]
        if ids := words_of(repeating, "case"):
            source = {"case": ids[0] if len(ids) == 1 else ids}
        else:
            source = {"files": words_of(repeating, "files")[0]}
        source["level"] = words_of(repeating, "level")[0]
        source["seed"] = int(words_of(repeating, "seed")[0])
        # The engine may have lengthened the name of a single function.
        first = next(iter(spellings.values()))
        called = [spellings.get(name, first) for name in words_of(repeating, "backend")]
        command = Command.verify if len(called) == 1 else Command.compare
        source |= {**kept, **repeated[command]}
        spelled = {**naming, **{key: repr(value) for key, value in source.items()}}
        return f"kernelgate.{command.name}({', '.join([*called, *map('='.join, spelled.items())])})"

    return spell
