"""An operator from a reference function."""

import contextlib
import dataclasses
import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack, cast

from .. import _core
from .._call.arguments import dtype_text
from .._call.defined_kernel import DefinedKernel
from .._call.frameworks import named, on_device
from .._core import Error
from .._run.engine import Functions, run
from .._run.options import Path, make_options
from .inputs import Input
from .interface import Interface, parameters_of, require_room

if TYPE_CHECKING:
    from .tracing.case_tracer import CaseTracer
    from .tracing.tracer import Tracer

Allow = Literal["tf32", "fast_math", "fp8_accumulate", "split_k", "fft"]


class DefineOptions(TypedDict, total=False):
    # Each is a text of dimensions, an Input, or an example tensor. A function returns tensors.
    inputs: (
        Sequence[str | Input | Any] | Mapping[str, str | Input | Any] | Callable[..., object] | None
    )
    dims: Mapping[str, int | Sequence[int] | Callable[[int], object]] | None
    attributes: Mapping[str, object] | None
    backward: bool | Sequence[str] | None
    allow: Allow | Sequence[Allow] | None
    invariant: str | None
    name: str | None
    workloads: Path | None


class Definition:
    """An operator whose limits are derived from its reference. `define` makes one."""

    def __init__(self, interface: Interface, name: str, allow: Sequence[str]) -> None:
        from .tracing.run import on_host

        tracer = _tracer_for(interface, allow)
        first = tracer.outline
        _require_rows_to_cut(interface, first.integers)
        inputs = sorted(interface.inputs, key=lambda spec: spec is not interface.main)
        upstream = [{"name": f"d{name}", "inferred": True} for name in first.differentiable]
        replaced = {f"{name}_out": name for name in first.changed}
        record = {
            "definition_format": 1,
            "name": name,
            "dtypes": interface.dtypes,
            "dimensions": [dataclasses.asdict(dimension) for dimension in interface.dimensions],
            "inputs": [spec.record() | first.integers.get(spec.name, {}) for spec in inputs]
            + upstream,
            "outputs": [
                {"name": output, "inferred": True, "replaces": replaced.get(output)}
                for output in first.outputs
            ],
            "attributes": [
                {"name": attribute.name, "kind": attribute.kind, "values": attribute.labels()}
                for attribute in interface.attributes
            ],
            "invariant": interface.invariant,
            "drawn": interface.function is not None,
            "allow": sorted(set(allow)),
            "traces": [],
        }
        examples = {spec.name: spec.example.clone() for spec in inputs if spec.example is not None}
        self.name = name
        self._interface = interface
        self._allow = allow
        self._tracer = tracer
        self._operator = _core.define(json.dumps(record), on_host(examples), tracer)

    def save(self, path: Path, *, dtype: object = None) -> None:
        """Writes the file that `--operator` takes, for the usual types or for those in `dtype`."""
        if self._tracer.is_per_case:
            raise Error(
                f"{self.name} cannot be saved as one graph, because "
                + (
                    "a Python function draws its inputs"
                    if self._interface.function
                    else "its graph depends on its inputs' values"
                )
                + ". Save its cases, with failures= or save_case: `kernelgate check` takes those"
                " without a definition"
            )
        self._tracer.is_sweeping = True
        dtypes = dtype if isinstance(dtype, list | tuple) else [dtype]
        names = self._interface.usual_dtypes if dtype is None else list(map(dtype_text, dtypes))
        _core.save_definition(self._operator, names, os.fsencode(path))

    def __reduce__(self) -> tuple[Any, ...]:
        return Definition, (self._interface, self.name, self._allow)

    def __repr__(self) -> str:
        inputs = ", ".join(spec.name for spec in self._operator.inputs)
        outputs = ", ".join(spec.name for spec in self._operator.outputs)
        return f"<kernelgate.Definition {self.name}({inputs}) -> {outputs}>"


def _tracer_for(interface: Interface, allow: Sequence[str]) -> "Tracer | CaseTracer":
    from .tracing.case_tracer import CaseTracer
    from .tracing.graph import NeedsValues
    from .tracing.tracer import Tracer

    if interface.function is None:
        with contextlib.suppress(NeedsValues):
            return Tracer(interface, allow)
    return CaseTracer(interface, allow).started()


def _require_rows_to_cut(interface: Interface, integers: Mapping[str, Mapping[str, Any]]) -> None:
    batch = interface.invariant
    if batch not in (dim.name for dim in interface.dimensions):
        return
    axes = [axis for spec in interface.inputs for axis in spec.axes if batch in axis.names]
    is_packed = any(facts.get("role") in ("offsets", "counts") for facts in integers.values())
    is_data_cut = any(
        axis in spec.axes for spec in interface.floats_in(interface.dtypes[0]) for axis in axes
    )
    if is_packed or not is_data_cut or any(axis.postfix != batch for axis in axes):
        raise Error(
            f"invariant cuts each input along an axis that is exactly {batch} long, and these"
            " inputs are packed or have none; pad them to a row for each request"
        )


def _disagreement(definition: Definition, dtype: str) -> str:
    """What the reference gets wrong by its own graph, on ordinary data; empty if nothing."""
    from .._call.torch.callables import with_signature
    from .tracing.devices import OnDevice

    interface = definition._interface

    def reference(*args: object, **kwargs: object) -> object:
        with OnDevice(interface.device):
            return interface.reference(*args, **kwargs)

    signed = with_signature(reference, parameters_of(interface.reference))
    kernel = DefinedKernel(definition, signed, on_device("torch", str(interface.device)))
    options = make_options(_core.Command.verify, op=definition.name, dtype=dtype, profile="smoke")
    results = run(_core.Task.probe, options, Functions({"pytorch": [kernel]}), lambda _: "")
    return next((f"in {case.id}: {case.message}" for case in results.failures), "")


def _require_agreement(definition: Definition) -> None:
    dtype = definition._interface.usual_dtypes[0]
    found = _disagreement(definition, dtype)
    if found:
        # Whether PyTorch takes such shortcuts depends on its flags, and not on the reference.
        shortcuts = [*definition._allow, "tf32", "split_k", "fft"]
        definition = Definition(definition._interface, definition.name, shortcuts)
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


def _from_file(path: Path, options: DefineOptions) -> tuple[Callable[..., object], DefineOptions]:
    from ..flashinfer._definition import TraceDefinition
    from ..flashinfer._loading import reference_and_options

    reference, own = reference_and_options(TraceDefinition(path), options.get("workloads"))
    if options.get("inputs") is not None:
        own = {"name": own["name"]}
    dims = {**own.get("dims", {}), **(options.get("dims") or {})}
    given = {name: value for name, value in options.items() if value is not None}
    return reference, cast("DefineOptions", own | given | {"dims": dims})


def define(reference: Callable[..., object] | Path, **options: Unpack[DefineOptions]) -> Definition:
    """Traces a PyTorch function or module, and makes it an operator to check kernels against.

    A path is that of a FlashInfer Trace definition, whose Python is run.

    Raises Error, with the cause, for a reference that cannot be traced or that disagrees with its
    own graph. docs/defining-an-operator.md describes the options.
    """
    if unknown := [name for name in options if name not in DefineOptions.__annotations__]:
        known = ", ".join(DefineOptions.__annotations__)
        raise TypeError(f"unknown option {unknown[0]!r}; choose from {known}")
    named("torch")  # Without PyTorch, this says how to get it.
    if isinstance(reference, str | os.PathLike):
        reference, options = _from_file(reference, options)
    elif options.get("workloads") is not None:
        raise TypeError("workloads goes with the path of a FlashInfer Trace definition")
    if not callable(reference):
        raise TypeError(f"the reference is a function, a module or a path, not {reference!r}")
    if options.get("inputs") is None:
        raise Error('a reference needs inputs, such as inputs=["M N", "N"]')
    interface = Interface(reference, options)
    require_room(interface.inputs)
    own_name = getattr(getattr(reference, "func", reference), "__name__", type(reference).__name__)
    name = options.get("name") or re.sub(r"\W", "", own_name, flags=re.ASCII)[:64] or "operator"
    allow = options.get("allow") or ()
    definition = Definition(interface, name, [allow] if isinstance(allow, str) else allow)
    _require_agreement(definition)
    return definition
