"""Runs a reference on symbolic sizes, and writes down the trace."""

import contextlib
import dataclasses
import functools
import hashlib
import traceback
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch._dynamo.source import ConstantSource
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import DimDynamic, ShapeEnv
from torch.nn.attention import SDPBackend, sdpa_kernel

from ..._call.torch.autograd import gradients_of
from ..._core import Error, long_name
from ..interface import Interface
from .expressions import postfix
from .graph import Builder, Node, in_order
from .recorder import FunctionDecomposer, Recorder, is_users
from .rounding import SIXTEEN_BITS, name_of, stored, unrounded
from .variations import variation_of

# A symbolic trace takes about as long as so many at fixed sizes.
_WORTH_A_SYMBOLIC_TRACE = 3


@dataclass(frozen=True)
class Variant:
    dtype: str
    attributes: tuple[tuple[str, float], ...]
    absent: tuple[str, ...]


@dataclass
class Trace:
    # As a definition file has it.
    record: dict[str, Any]
    tables: dict[str, Any]
    # The names of the returned tensors that have a gradient, and of the inputs that it changes.
    differentiable: list[str]
    changed: list[str]
    # The dimensions whose very sizes the reference has used, as math.sqrt does.
    specialised: list[str]
    # By input, the other values that an integer example may have.
    variations: dict[str, dict[str, Any] | None]


@contextlib.contextmanager
def _without_onednn() -> Iterator[None]:
    """With it, an LSTM on the CPU is one operator that has no decomposition."""
    was_enabled = torch._C._get_mkldnn_enabled()
    torch._C._set_mkldnn_enabled(False)
    try:
        yield
    finally:
        torch._C._set_mkldnn_enabled(was_enabled)


class _Run:
    """One run of the reference. The dimensions in `symbolic` may later have other sizes."""

    def __init__(
        self,
        interface: Interface,
        variant: Variant,
        sizes: Mapping[str, int],
        symbolic: Sequence[str],
    ) -> None:
        self.interface, self.variant, self.hints = interface, variant, sizes
        self.shapes = ShapeEnv() if symbolic else None
        self.sizes: dict[str, Any] = dict(sizes)
        self.names: dict[Any, str] = {}
        for name in symbolic:
            assert self.shapes is not None
            symbol = self.shapes.create_symbol(
                sizes[name], ConstantSource(name), DimDynamic.DYNAMIC
            )
            self.names[symbol] = name
            self.sizes[name] = self.shapes.create_symintnode(symbol, hint=sizes[name])
        self.builder = Builder(variant.dtype)
        self.recorder = Recorder(self.builder)
        self.leaves: dict[str, Node] = {}

    def input(self, name: str, shape: Sequence[Any], dtype: Any) -> Any:
        tensor = torch.empty(shape, dtype=dtype, device=self.interface.device)
        self.builder.step = ""
        self.leaves[name] = self.builder.leaf("input", name_of(dtype), shape, name)
        self.recorder.bind(tensor, self.leaves[name])
        return tensor

    def output(self, tensor: Any) -> tuple[Node, str]:
        dtype = name_of(tensor.dtype)
        return unrounded(self.recorder.read(tensor), dtype), dtype

    def trace(self) -> Trace:
        interface = self.interface
        inputs = {}
        with (
            FakeTensorMode(shape_env=self.shapes, allow_non_fake_inputs=True),
            enable_python_dispatcher(),
            sdpa_kernel(SDPBackend.MATH),
            _without_onednn(),
            torch.enable_grad(),
        ):
            for spec in interface.inputs:
                if spec.name not in self.variant.absent:
                    dtype = getattr(torch, long_name(spec.dtype or self.variant.dtype))
                    inputs[spec.name] = self.input(spec.name, spec.shape(self.sizes), dtype)
                    inputs[spec.name].requires_grad_(spec.name in interface.backward)
            attributes = interface.decode(dict(self.variant.attributes), self.variant.dtype)
            with self.recorder, FunctionDecomposer(self.recorder):
                returned = interface.name_results(
                    interface.call(interface.reference, inputs, attributes)
                )
            outputs = {name: self.output(tensor) for name, tensor in returned.items()}
            changed = [
                n
                for n, tensor in inputs.items()
                if self.recorder.read(tensor) is not self.leaves[n]
            ]
            outputs |= {f"{name}_out": self.output(inputs[name]) for name in changed}
            upstream = self.upstream_of(returned) if interface.backward else {}
            if upstream:
                with self.recorder:
                    gradients = gradients_of(returned, upstream, inputs, interface.backward)
                outputs |= {name: self.output(tensor) for name, tensor in gradients.items()}
        if not outputs:
            raise Error("it returns no tensor, and changes none")
        record, tables = self.write_down(outputs)
        fixed = self.shapes.replacements if self.shapes else {}
        specialised = [
            name
            for symbol, name in self.names.items()
            if symbol in fixed and fixed[symbol].is_number
        ]
        # In a trace at fixed sizes, a length that is swept looks like any other.
        are_lengths_known = self.shapes is not None or not interface.free_dimensions()
        uses = [
            use if are_lengths_known else dataclasses.replace(use, length=None)
            for use in self.builder.index_uses
        ]
        variations = {
            spec.name: variation_of(spec.name, spec.example, uses) for spec in interface.inputs
        }
        return Trace(record, tables, list(upstream), changed, specialised, variations)

    def upstream_of(self, returned: Mapping[str, Any]) -> dict[str, Any]:
        differentiable = {name: tensor for name, tensor in returned.items() if tensor.requires_grad}
        if not differentiable:
            raise Error("backward is asked for, but nothing that it returns has a gradient")
        for name, tensor in differentiable.items():
            node, dtype = self.output(tensor)
            # A kernel's gradient reads the stored output, where autograd has kept a wider one.
            self.builder.step = f"the gradient's reading of {name}"
            for origin in node.origins() if dtype in SIXTEEN_BITS else ():
                self.recorder.substitutes[origin] = stored(origin, dtype)
        return {
            n: self.input(f"d{n}", tensor.shape, tensor.dtype)
            for n, tensor in differentiable.items()
        }

    def conditions(self) -> list[str]:
        found = [
            f"2 {name} <=" if name in self.names.values() else f"{name} {size} =="
            for name, size in self.hints.items()
        ]
        if self.shapes is not None:
            found += [postfix(guard.expr, self.names) for guard in self.shapes.guards]
            found += [
                f"{self.names[symbol]} {postfix(value, self.names)} =="
                for symbol, value in self.shapes.replacements.items()
            ]
        return list(dict.fromkeys(found))

    def write_down(
        self, outputs: Mapping[str, tuple[Node, str]]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        # An input that nothing reads is still an input.
        nodes = in_order([*(node for node, _ in outputs.values()), *self.leaves.values()])
        positions = {node: position for position, node in enumerate(nodes)}
        tables = {node: _table(node.source) for node in nodes if node.primitive == "table"}
        record = {
            "dtype": self.variant.dtype,
            "attributes": {name: _json_number(value) for name, value in self.variant.attributes},
            "absent": self.variant.absent,
            "nodes": [
                {
                    "primitive": node.primitive,
                    "operands": [positions[operand] for operand in node.operands],
                    "dtype": node.dtype,
                    "parameters": [postfix(size, self.names) for size in node.parameters],
                    "name": tables[node][0] if node in tables else node.source,
                    "step": node.step,
                }
                for node in nodes
            ],
            "outputs": [
                {"name": name, "node": positions[node], "dtype": dtype}
                for name, (node, dtype) in outputs.items()
            ],
            "conditions": self.conditions(),
        }
        return record, dict(tables.values())


def _json_number(value: float) -> float | str:
    return value if abs(value) < float("inf") else str(value)


def _table(tensor: Any) -> tuple[str, Any]:
    """A copy on the host, and a name that only these contents have."""
    copy = tensor.detach().to("cpu", memory_format=torch.contiguous_format, copy=True)
    digest = hashlib.sha256(f"{copy.dtype} {tuple(copy.shape)}".encode())
    digest.update(copy.reshape(-1).view(torch.uint8).numpy())
    return digest.hexdigest()[:16], copy


def _cause_of(error: Exception) -> str:
    if isinstance(error, Error):
        return str(error)
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if is_users(frame.filename)
    ]
    place = f" at {Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else ""
    return f"it raised {type(error).__name__}{place}: {str(error).strip()[:400]}"


@dataclass
class _History:
    first: Trace
    is_delivered: bool = False
    # How often each choice of the specialised dimensions has been asked for.
    requests: Counter[tuple[int, ...]] = field(default_factory=Counter)


class Tracer:
    """Traces each variant, and again for any sizes that its traces so far do not serve."""

    def __init__(self, interface: Interface) -> None:
        self._interface = interface
        self._histories: dict[Variant, _History] = {}

    def first(self, variant: Variant) -> Trace:
        if variant not in self._histories:
            sizes = self._interface.usual_sizes()
            try:
                trace = self._trace(variant, sizes, is_symbolic=True)
            except Error as error:
                listed = ", ".join([variant.dtype, *(f"{n}={size}" for n, size in sizes.items())])
                raise Error(f"the reference cannot be traced in {listed}: {error}") from error
            usual = Counter(
                {tuple(sizes[name] for name in trace.specialised): _WORTH_A_SYMBOLIC_TRACE}
            )
            self._histories[variant] = _History(trace, requests=usual)
        return self._histories[variant].first

    def next(self, variant: Variant, sizes: Mapping[str, int]) -> Trace:
        first = self.first(variant)
        history = self._histories[variant]
        if not history.is_delivered:
            history.is_delivered = True
            return first
        choice = tuple(sizes[name] for name in first.specialised)
        history.requests[choice] += 1
        # The upper end is for a reference whose conditions are new at every shape.
        is_symbolic = (
            _WORTH_A_SYMBOLIC_TRACE <= history.requests[choice] <= 8 * _WORTH_A_SYMBOLIC_TRACE
        )
        return self._trace(variant, sizes, is_symbolic)

    def _trace(self, variant: Variant, sizes: Mapping[str, int], is_symbolic: bool) -> Trace:
        free = [name for name in self._interface.free_dimensions() if sizes[name] > 1]
        run = functools.partial(_Run, self._interface, variant, sizes)
        if is_symbolic and free:
            # Some of PyTorch takes no symbolic size. A true fault shows again below.
            with contextlib.suppress(Exception):
                return run(free).trace()
        try:
            return run(()).trace()
        except Exception as error:
            raise Error(_cause_of(error)) from error
