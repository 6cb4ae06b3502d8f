"""A definition file of FlashInfer Trace, or of SOL-ExecBench, which has the same form."""

import inspect
import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from .._call.conventions import is_variadic
from .._call.verdicts import describe
from .._core import Error

# Theirs that PyTorch spells otherwise. A file may also say `unknown`.
_TYPES = {"float4_e2m1": "float4_e2m1fn_x2"}


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise Error(f"cannot read {path}: {error}") from None


def parse_object(text: str, place: object, *keys: str) -> dict[str, Any]:
    try:
        record = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Error(f"{place} is not JSON: {error}") from None
    if not isinstance(record, dict):
        raise Error(f"{place} is not a JSON object")
    if missing := [key for key in keys if not record.get(key)]:
        raise Error(f"{place} has no {missing[0]}")
    return record


@dataclass(frozen=True)
class Argument:
    name: str
    # The names of its axes. A Python number has None.
    axes: tuple[str, ...] | None
    # None if the file does not know it.
    dtype: Any
    is_optional: bool

    @classmethod
    def of(cls, name: str, record: Mapping[str, Any]) -> "Argument":
        dtype = getattr(torch, _TYPES.get(record["dtype"], record["dtype"]), None)
        return cls(
            name,
            None if record["shape"] is None else tuple(map(str, record["shape"])),
            dtype if isinstance(dtype, torch.dtype) else None,
            bool(record.get("optional")),
        )

    def shape(self, sizes: Mapping[str, int]) -> list[int]:
        return [int(axis) if axis.isdigit() else sizes[axis] for axis in self.axes or ()]


class TraceDefinition:
    """Loading one runs the Python in it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        record = parse_object(read_text(self.path), path, "name", "inputs", "reference")
        try:
            self._read(record)
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            cause = f"{type(error).__name__}: {error}"
            raise Error(f"{path} is not a FlashInfer Trace definition ({cause})") from None
        self.source = str(record["reference"])
        names = self._run(self.source)
        self._entry = names.get("run") or self._last_function(names)
        self.custom_inputs = names.get(record.get("custom_inputs_entrypoint") or "")
        self._init_source = record.get("init")
        self._parameters = inspect.signature(self._entry).parameters
        self._targets = self._match_parameters()

    def _read(self, record: Mapping[str, Any]) -> None:
        self.name = str(record["name"])
        axes = record["axes"]
        self.constants = {n: int(axis["value"]) for n, axis in axes.items() if "value" in axis}
        self.formulas = {
            n: axis["expression"] for n, axis in axes.items() if axis["type"] == "expr"
        }
        self.inputs = [Argument.of(*entry) for entry in record["inputs"].items()]
        self.outputs = [Argument.of(*entry) for entry in record["outputs"].items()]
        self.constraints = [str(text) for text in record.get("constraints") or ()]
        # FlashInfer's own files leave out some axes, such as K_div_block_size, and some values.
        used = [axis for argument in self.inputs for axis in argument.axes or ()]
        for name in used:
            formula = name.replace("_div_", " // ").replace("_mul_", " * ")
            if name not in axes and formula != name:
                self.formulas[name] = formula
        names = dict.fromkeys([*axes, *(axis for axis in used if not axis.isdigit())])
        self.variables = [name for name in names if name not in self.constants | self.formulas]

    def __reduce__(self) -> tuple[Any, ...]:
        return TraceDefinition, (self.path,)

    def _run(self, source: str) -> dict[str, Any]:
        names: dict[str, Any] = {"__name__": "flashinfer_trace"}
        try:
            exec(compile(source, self.path.name, "exec"), names)
        except Exception as error:
            raise Error(f"the Python in {self.path} does not run: {describe(error)}") from None
        return names

    def _last_function(self, names: Mapping[str, Any]) -> Callable[..., Any]:
        """The files in FlashInfer's own tests have no `run`, and put the function last."""
        own = [v for v in names.values() if getattr(v, "__module__", "") == names["__name__"]]
        if not own:
            raise Error(f"the reference in {self.path} has no function called run")
        function: Callable[..., Any] = own[-1]
        return function

    def init_function(self) -> Callable[..., Any] | None:
        """The function that makes the inputs of the library's own call, if the file has one."""
        return self._last_function(self._run(self._init_source)) if self._init_source else None

    def _match_parameters(self) -> dict[str, str]:
        """By input, the reference's parameter: the one of its name, or else that in its place."""
        names = [argument.name for argument in self.inputs]
        plain = [param for param in self._parameters.values() if not is_variadic(param)]
        targets = {name: name for name in names if name in self._parameters}
        for name, param in zip(names, plain, strict=False):
            if name not in targets and param.name not in names and param.default is param.empty:
                targets[name] = param.name
        return targets

    def is_needed(self, argument: Argument) -> bool:
        """False for an optional input that the reference ignores, or has a default for."""
        if not argument.is_optional or (argument.axes is not None and argument.dtype is not None):
            return True
        param = self._parameters.get(self._targets.get(argument.name, ""))
        return param is not None and param.default is param.empty

    def call_reference(self, values: Mapping[str, Any]) -> Any:
        """`values` has every input. A parameter that is no input gets the constant of its name."""
        keywords = {
            name: self.constants.get(name)
            for name, param in self._parameters.items()
            if param.default is param.empty and not is_variadic(param)
        }
        takes_any = any(param.kind == param.VAR_KEYWORD for param in self._parameters.values())
        for name, value in values.items():
            if value is not None and (name in self._targets or takes_any):
                keywords[self._targets.get(name, name)] = value
        return self._entry(**keywords)


class CalledByInputs:
    """A function that takes a definition's inputs in their order, as its solutions do."""

    def __init__(self, definition: TraceDefinition, call: Callable[[dict[str, Any]], Any]) -> None:
        self.__name__ = definition.name
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        try:
            self.__signature__ = inspect.Signature(
                [inspect.Parameter(argument.name, kind) for argument in definition.inputs]
            )
        except ValueError as error:
            raise Error(f"{definition.path}: {error}") from None
        self._call = call

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._call(self.__signature__.bind(*args, **kwargs).arguments)
