"""`isolate=True`: a new Python process gets the functions, and the engine's jobs for them."""

import contextlib
import importlib
import importlib.util
import json
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterator
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

import cloudpickle

from .. import _core
from .._call.verdicts import INSTALLED, describe
from .engine import Functions

_START = (
    "import json, sys; sys.path[:] = json.loads(sys.argv[1]);"
    " from kernelgate._run.isolation import serve; serve(*sys.argv[2:])"
)


def _users_modules() -> dict[str, str]:
    """The file of each. pytest imports some that no search of sys.path would find."""
    files = {
        name: getattr(module, "__dict__", {}).get("__file__")
        for name, module in sys.modules.copy().items()
    }
    # An installed package may hold generated modules, as torch.compile's are, in another folder.
    installed = {name for name, file in files.items() if str(file).startswith(INSTALLED)}
    ours = {"__main__", "__mp_main__", "kernelgate"}
    return {
        name: file
        for name, file in files.items()
        if isinstance(file, str)
        and Path(file).is_absolute()
        and installed.isdisjoint((name, name.partition(".")[0]))
        and name.partition(".")[0] not in ours
    }


class _FinderOfFiles:
    def __init__(self, files: dict[str, str]) -> None:
        self._files = files

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name in self._files:
            return importlib.util.spec_from_file_location(name, self._files[name])
        if any(other.startswith(f"{name}.") for other in self._files):
            return ModuleSpec(name, None, is_package=True)
        return None


def _global(module: str, name: str) -> object:
    return getattr(importlib.import_module(module), name)


def _operator(path: str) -> object:
    found = importlib.import_module("torch").ops
    for name in path.split("."):
        found = getattr(found, name)
    return found


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """A compiled function, a Triton kernel or a custom operator cannot be copied. It goes by the
    name that a module has for it."""

    def __init__(self, file: Any, modules: dict[str, str]) -> None:
        super().__init__(file)
        self._globals = {
            id(value): (module, name)
            for module in modules
            for name, value in vars(sys.modules[module]).items()
            if callable(value)
            and not isinstance(value, type)
            and not hasattr(type(value), "state_dict")
        }

    def reducer_override(self, value: Any) -> Any:
        if type(value).__module__ == "torch._ops" and callable(value):
            return _operator, (str(value),)
        if id(value) in self._globals:
            return _global, self._globals[id(value)]
        return super().reducer_override(value)


@contextlib.contextmanager
def worker_for(
    task: _core.Task, make: Callable[[], Functions], budget: float
) -> Iterator[list[str]]:
    """The command of a worker that gets its functions from a copy of `make`."""
    modules = _users_modules()
    with tempfile.NamedTemporaryFile(prefix="kernelgate-") as file:
        pickle.dump(modules, file)
        try:
            _Pickler(file, modules).dump(make)
        except Exception as error:
            raise _core.Error(
                "isolate cannot send the function to a worker; define it at the top level of a"
                f" module other than the main script ({type(error).__name__}: {error})"
            ) from error
        file.flush()
        paths = json.dumps(list(map(str, sys.path)))
        yield [sys.executable, "-c", _START, paths, task.name, file.name, str(budget)]


def serve(task: str, path: str, budget: str) -> None:
    with contextlib.ExitStack() as scopes:

        def load() -> Functions:
            try:
                with open(path, "rb") as file:
                    sys.meta_path.insert(0, _FinderOfFiles(pickle.load(file)))
                    functions: Functions = pickle.load(file)()
            except Exception as error:
                raise _core.Error(
                    f"the worker cannot load the function: {describe(error)}"
                ) from None
            scopes.enter_context(functions.sweeping(float(budget)))
            return functions

        # What a kernel printed just before it died is the best clue.
        sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
        _core.serve(_core.Task[task], load)
