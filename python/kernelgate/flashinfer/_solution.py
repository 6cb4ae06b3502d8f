"""A solution of a definition, in a JSON file with its sources or in a Python file with `run`."""

import importlib
import inspect
import runpy
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch

from .._core import Error
from ._definition import CalledByInputs, TraceDefinition, parse_object, read_text


class Solution:
    """Making one checks the file. Only `load` runs it."""

    def __init__(self, path: str, definition: TraceDefinition) -> None:
        self._path, self._definition = Path(path), definition
        text = read_text(self._path)
        self._sources: dict[str, str] = {}
        self._takes_outputs: bool | None = None
        if self._path.suffix == ".py":
            return
        record = parse_object(text, path, "spec", "sources")
        try:
            spec = record["spec"]
            language = spec["language"]
            self._file, self._function = spec["entry_point"].split("::")
            self._takes_outputs = spec.get("destination_passing_style", True)
            self._sources = {source["path"]: source["content"] for source in record["sources"]}
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise Error(f"{path} is not a solution ({type(error).__name__}: {error})") from None
        if language not in ("python", "triton", "pytorch"):
            raise Error(
                f"{path} is in {language}, and only Python and Triton are loaded. Build it, and"
                " give a .py file whose run() calls it"
            )
        if record.get("definition", definition.name) != definition.name:
            raise Error(f"{path} is a solution of {record['definition']}, not {definition.name}")
        for name in self._sources:
            if Path(name).is_absolute() or ".." in Path(name).parts:
                raise Error(f"{path} has the source {name}, which is outside its own folder")

    def _entry_point(self, folder: Path) -> Callable[..., Any]:
        if self._sources:
            for name, content in self._sources.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_text(content, encoding="utf-8")
            sys.path[:0] = [str(folder), str(folder.parent)]
            module = ".".join([folder.name, *Path(self._file).with_suffix("").parts])
            names, function = vars(importlib.import_module(module)), self._function
        else:
            sys.path.insert(0, str(self._path.resolve().parent))
            names, function = runpy.run_path(str(self._path)), "run"
        if function not in names:
            raise Error(f"{self._path} has no function {function}")
        entry: Callable[..., Any] = names[function]
        return entry

    def _sizes_in(self, values: Mapping[str, Any]) -> dict[str, int]:
        sizes = dict(self._definition.constants)
        for argument in self._definition.inputs:
            shape = getattr(values[argument.name], "shape", ())
            sizes |= dict(zip(argument.axes or (), shape, strict=False))
        for name, formula in self._definition.formulas.items():
            sizes.setdefault(name, int(eval(formula, {}, sizes)))
        return sizes

    def load(self, folder: str) -> CalledByInputs:
        """A function that returns its outputs. Triton needs the sources to stay in `folder`."""
        definition, entry = self._definition, self._entry_point(Path(folder))
        takes_outputs = self._takes_outputs
        if takes_outputs is None:
            takes_outputs = (
                definition.outputs[0].name
                in list(inspect.signature(entry).parameters)[len(definition.inputs) :]
            )

        def call(values: dict[str, Any]) -> Any:
            if not takes_outputs:
                return entry(*values.values())
            sizes = self._sizes_in(values)
            device = next(value.device for value in values.values() if torch.is_tensor(value))
            outputs = [
                torch.empty(output.shape(sizes), dtype=output.dtype, device=device)
                for output in definition.outputs
            ]
            entry(*values.values(), *outputs)
            return outputs

        return CalledByInputs(definition, call)
