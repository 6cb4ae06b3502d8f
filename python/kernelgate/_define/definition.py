"""An operator from a reference function."""

import contextlib
import dataclasses
import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack

from .. import _core
from .._call.arguments import dense_view_of, dtype_text
from .._call.defined_kernel import DefinedKernel
from .._call.frameworks import named
from .._core import Error
from .._run.engine import Functions, run
from .._run.options import Path, make_options
from .inputs import Input
from .interface import Interface

Allow = Literal["tf32", "fast_math", "fp8_accumulate"]


class DefineOptions(TypedDict, total=False):
    # Each is a text of dimensions, an Input, or an example tensor.
    inputs: Sequence[str | Input | Any] | Mapping[str, str | Input | Any] | None
    dims: Mapping[str, int | Sequence[int] | Callable[[int], object]] | None
    attributes: Mapping[str, object] | None
    backward: bool | Sequence[str] | None
    allow: Allow | Sequence[Allow] | None
    name: str | None


class Definition:
    """An operator whose limits are derived from its reference. `define` makes one."""

    def __init__(self, interface: Interface, name: str, allow: Sequence[str]) -> None:
        from .tracing.tracer import Tracer, Variant

        tracer = Tracer(interface)

        def trace(
            dtype: str, attributes: dict[str, float], absent: list[str], sizes: dict[str, int]
        ) -> tuple[str, dict[str, _core.Tensor]]:
            found = tracer.next(Variant(dtype, tuple(attributes.items()), tuple(absent)), sizes)
            return json.dumps(found.record), _on_host(found.tables)

        dtype = interface.usual_dtypes[0]
        usual = {attribute.name: attribute.usual for attribute in interface.attributes}
        first = tracer.first(Variant(dtype, tuple(sorted(usual.items())), ()))
        inputs = sorted(interface.inputs, key=lambda spec: spec is not interface.main)
        upstream = [{"name": f"d{name}", "inferred": True} for name in first.differentiable]
        replaced = {f"{name}_out": name for name in first.changed}
        record = {
            "definition_format": 1,
            "name": name,
            "dtypes": interface.dtypes,
            "dimensions": [dataclasses.asdict(dimension) for dimension in interface.dimensions],
            "inputs": [
                spec.record() | {"varied": first.variations.get(spec.name)} for spec in inputs
            ]
            + upstream,
            "outputs": [
                {"name": output["name"], "inferred": True, "replaces": replaced.get(output["name"])}
                for output in first.record["outputs"]
            ],
            "attributes": [
                {"name": attribute.name, "kind": attribute.kind, "values": attribute.labels()}
                for attribute in interface.attributes
            ],
            "allow": sorted(set(allow)),
            "traces": [],
        }
        examples = {spec.name: spec.example.clone() for spec in inputs if spec.example is not None}
        self.name = name
        self._interface = interface
        self._allow = allow
        self._first = first
        self._operator = _core.define(json.dumps(record), _on_host(examples), trace)

    def save(self, path: Path, *, dtype: object = None) -> None:
        """Writes the file that `--operator` takes, for the usual types or for those in `dtype`."""
        dtypes = dtype if isinstance(dtype, list | tuple) else [dtype]
        names = self._interface.usual_dtypes if dtype is None else list(map(dtype_text, dtypes))
        _core.save_definition(self._operator, names, os.fsencode(path))

    def __reduce__(self) -> tuple[Any, ...]:
        return Definition, (self._interface, self.name, self._allow)

    def __repr__(self) -> str:
        inputs = ", ".join(spec.name for spec in self._operator.inputs)
        outputs = ", ".join(spec.name for spec in self._operator.outputs)
        return f"<kernelgate.Definition {self.name}({inputs}) -> {outputs}>"


def _on_host(tensors: Mapping[str, Any]) -> dict[str, _core.Tensor]:
    return {name: dense_view_of(tensor.cpu()) for name, tensor in tensors.items()}


def _disagreement(definition: Definition, dtype: str) -> str:
    """What the reference gets wrong by its own graph, on ordinary data; empty if nothing."""
    interface = definition._interface
    kernel = DefinedKernel(definition, interface.reference, on_gpu=str(interface.device) != "cpu")
    options = make_options(_core.Command.verify, op=definition.name, dtype=dtype, profile="smoke")
    results = run(_core.Task.probe, options, Functions({"pytorch": [kernel]}), lambda _: "")
    return next((f"in {case.id}: {case.message}" for case in results.failures), "")


def _require_agreement(definition: Definition) -> None:
    dtype = definition._interface.usual_dtypes[0]
    found = _disagreement(definition, dtype)
    if found and dtype != "f32" and "f32" in definition._interface.dtypes:
        # PyTorch's own 16-bit kernels have faults that are not the reference's.
        with contextlib.suppress(Error):
            found = found if _disagreement(definition, "f32") else ""
    if found:
        raise Error(
            f"the reference {definition.name} disagrees with its own graph {found}\n"
            "It must give the same result for the same inputs, and compute it with PyTorch alone."
        )


def define(reference: Callable[..., object], **options: Unpack[DefineOptions]) -> Definition:
    """Traces a PyTorch function or module, and makes it an operator to check kernels against.

    Raises Error, with the cause, for a reference that cannot be traced or that disagrees with its
    own graph. docs/defining-an-operator.md describes the options.
    """
    if unknown := [name for name in options if name not in DefineOptions.__annotations__]:
        known = ", ".join(DefineOptions.__annotations__)
        raise TypeError(f"unknown option {unknown[0]!r}; choose from {known}")
    if not callable(reference):
        raise TypeError(f"the reference is a function or a module, not {reference!r}")
    if options.get("inputs") is None:
        raise Error('a reference needs inputs, such as inputs=["M N", "N"]')
    named("torch")  # Without PyTorch, this says how to get it.
    interface = Interface(reference, options)
    own_name = getattr(getattr(reference, "func", reference), "__name__", type(reference).__name__)
    name = options.get("name") or re.sub(r"\W", "", own_name, flags=re.ASCII)[:64] or "operator"
    allow = options.get("allow") or ()
    definition = Definition(interface, name, [allow] if isinstance(allow, str) else allow)
    _require_agreement(definition)
    return definition
