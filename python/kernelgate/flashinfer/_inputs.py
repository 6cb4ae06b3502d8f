"""The function that makes a definition's inputs: at swept sizes, or from a file of workloads."""

import contextlib
import inspect
import math
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from .. import _core
from .._call.frameworks import named
from .._core import Error
from ._conventions import Conventions, Sizes, random_tensor
from ._definition import TraceDefinition, parse_object, read_text


def _signature_of(*names: str) -> inspect.Signature:
    return inspect.Signature([inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY) for n in names])


def _with_formulas(sizes: Sizes, formulas: Mapping[str, str]) -> Sizes:
    for name, formula in formulas.items():
        sizes[name] = int(eval(formula, {}, sizes))
    return sizes


def _custom(
    definition: TraceDefinition, sizes: Sizes, numbers: Mapping[str, Any]
) -> dict[str, Any]:
    if definition.custom_inputs is None:
        return {}
    return dict(definition.custom_inputs({**sizes, **numbers}, torch.device("cpu")))


class SweptInputs:
    """Its sizes are the variable axes that no constraint fixes."""

    def __init__(self, definition: TraceDefinition) -> None:
        self._definition = definition
        axes = {*definition.constants, *definition.variables}
        self._formulas = {}
        for constraint in definition.constraints:
            found = re.fullmatch(r"(\w+) == ([\w +*/()-]+)", constraint)
            names = set(re.findall(r"[A-Za-z_]\w*", found[2])) if found else set()
            if found and found[1] in definition.variables and names <= axes - {found[1]}:
                self._formulas[found[1]] = found[2]
        self._formulas |= definition.formulas
        words = {axis for argument in definition.inputs for axis in argument.axes or ()}
        words |= {word for text in self._formulas.values() for word in re.findall(r"\w+", text)}
        free = [n for n in definition.variables if n in words and n not in self._formulas]
        self.__signature__ = _signature_of(*free)
        # Offsets have one element more than there are sequences.
        self.dims = {name: lambda size: size > 1 for name in free if name.startswith("len_")}
        self._init: Any = None
        with contextlib.suppress(Exception):  # It may need a GPU, or the library itself.
            init = definition.init_function()
            drawn = self._from_init(init, self._sizes(dict.fromkeys(free, 8)))
            needed = [
                a for a in definition.inputs if a.axes is not None and definition.is_needed(a)
            ]
            self._init = init if all(argument.name in drawn for argument in needed) else None

    def __reduce__(self) -> tuple[Any, ...]:
        return SweptInputs, (self._definition,)

    def _sizes(self, free: Mapping[str, int]) -> Sizes:
        return _with_formulas({**self._definition.constants, **free}, self._formulas)

    def _from_init(self, init: Any, sizes: Sizes) -> dict[str, Any]:
        offered = {**sizes, "device": "cpu", "seed": int(torch.randint(2**31, ()))}
        taken = inspect.signature(init).parameters
        drawn = init(**{name: value for name, value in offered.items() if name in taken})
        return {a.name: drawn[a.name] for a in self._definition.inputs if a.name in drawn}

    def __call__(self, **free: int) -> dict[str, Any]:
        definition, sizes = self._definition, self._sizes(free)
        given = self._from_init(self._init, sizes) if self._init else _custom(definition, sizes, {})
        values = Conventions(definition, sizes).draw(given)
        for constraint in definition.constraints if not given else ():
            try:
                holds = eval(constraint, {}, {**sizes, **values})
            except (SyntaxError, NameError):
                continue  # Some constraints are prose.
            if not holds:
                raise Error(f"these sizes break the constraint {constraint}")
        return values


class Workloads:
    """Its one size is the workload's place among those of the file, from the smallest."""

    def __init__(
        self, definition: TraceDefinition, path: str | os.PathLike[str], most: float
    ) -> None:
        """Those whose inputs have over `most` elements are left out."""
        self._definition, self._path = definition, Path(path).resolve()
        workloads = []
        for number, line in enumerate(read_text(self._path).splitlines(), 1):
            record = parse_object(line, f"line {number} of {path}") if line.strip() else {}
            if record and record.get("definition", definition.name) == definition.name:
                try:
                    workloads.append(self._checked(record.get("workload", record)))
                except (KeyError, TypeError, ValueError, NameError) as error:
                    cause = f"{type(error).__name__}: {error}"
                    raise Error(f"line {number} of {path} is not its workload ({cause})") from None
        workloads.sort(key=self._elements)
        self._workloads = [workload for workload in workloads if self._elements(workload) <= most]
        self.left_out = len(workloads) - len(self._workloads)
        if not self._workloads:
            fitting = f" with up to {most:,} elements" if workloads else ""
            raise Error(f"{path} has no workload of {definition.name}{fitting}")
        self.__signature__ = _signature_of("workload")
        self.dims = {"workload": list(range(1, len(self._workloads) + 1))}

    def _checked(self, workload: Mapping[str, Any]) -> dict[str, Any]:
        given = {name: int(size) for name, size in dict(workload["axes"]).items()}
        sizes = _with_formulas(self._definition.constants | given, self._definition.formulas)
        checked = {"sizes": sizes, "inputs": dict(workload["inputs"])}
        self._elements(checked)
        return checked

    def _elements(self, workload: Mapping[str, Any]) -> int:
        return sum(math.prod(arg.shape(workload["sizes"])) for arg in self._definition.inputs)

    def _stored(self, source: Mapping[str, str]) -> Any:
        """Its path is from the root of the dataset, which is some folder above the file."""
        places = [folder / source["path"] for folder in self._path.parents]
        path = next((place for place in places if place.is_file()), None)
        if path is None:
            raise Error(f"{source['path']} is in no folder above {self._path}")
        return named("torch").wrap(_core.read_tensor(os.fsencode(f"{path}:{source['tensor_key']}")))

    def __call__(self, *, workload: int) -> dict[str, Any]:
        sizes, sources = (self._workloads[workload - 1][key] for key in ("sizes", "inputs"))
        values = {name: s["value"] for name, s in sources.items() if s["type"] == "scalar"}
        values = _custom(self._definition, sizes, values) | values
        for argument in self._definition.inputs:
            kind = sources.get(argument.name, {}).get("type")
            if kind == "safetensors":
                values[argument.name] = self._stored(sources[argument.name])
            elif (
                kind == "random"
                and argument.axes is not None
                and argument.dtype not in (torch.int32, torch.int64)
            ):
                values[argument.name] = random_tensor(argument, sizes)
        return Conventions(self._definition, dict(sizes)).draw(values)
