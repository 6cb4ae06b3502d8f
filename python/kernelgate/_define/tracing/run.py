"""One run of a reference under a recorder, and its record as a definition file has it."""

import contextlib
import functools
import hashlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from ..._call.arguments import dense_view_of
from ..._call.exclusive import one_at_a_time
from ..._call.torch.autograd import gradients_of
from ..._core import Error, Tensor, long_name
from ..interface import Interface
from .devices import OnDevice
from .expressions import postfix
from .graph import Node, in_order
from .length_limit import limited
from .recorder import FunctionDecomposer, Recorder
from .rounding import SIXTEEN_BITS, name_of, stored, unrounded

# By name: the node before its last rounding, and the type.
Outputs = dict[str, tuple[Node, str]]


@dataclass(frozen=True)
class Variant:
    dtype: str
    attributes: tuple[tuple[str, float], ...] = ()
    absent: tuple[str, ...] = ()

    @classmethod
    def usual(cls, interface: Interface, dtype: str) -> "Variant":
        return cls(dtype, tuple(sorted((spec.name, spec.usual) for spec in interface.attributes)))

    def torch_type(self, dtype: str | None) -> Any:
        return getattr(torch, long_name(dtype or self.dtype))


@contextlib.contextmanager
def _without_onednn() -> Iterator[None]:
    """With it, an LSTM on the CPU is one operator that has no decomposition."""
    was_enabled = torch._C._get_mkldnn_enabled()
    torch._C._set_mkldnn_enabled(False)
    try:
        yield
    finally:
        torch._C._set_mkldnn_enabled(was_enabled)


class Run:
    """Once `record` has returned, the members say what the reference did."""

    def __init__(self, interface: Interface, variant: Variant, recorder: Recorder) -> None:
        self.interface, self.variant, self.recorder = interface, variant, recorder
        self.leaves: dict[str, Node] = {}
        self.outputs: Outputs = {}
        self.returned: dict[str, Any] = {}
        # The names of the returned tensors that have a gradient, and of the inputs that it changes.
        self.differentiable: list[str] = []
        self.changed: list[str] = []
        self.calls = 0

    def _add_input(self, name: str, tensor: Any) -> Any:
        builder = self.recorder.builder
        builder.step = ""
        self.leaves[name] = builder.leaf("input", name_of(tensor.dtype), tensor.shape, name)
        self.recorder.bind_input(tensor, self.leaves[name])
        return tensor

    def _output(self, tensor: Any) -> tuple[Node, str]:
        dtype = name_of(tensor.dtype)
        return unrounded(self.recorder.read(tensor), dtype), dtype

    def _call_on(self, tensors: Mapping[str, Any]) -> Callable[[], object]:
        interface = self.interface
        passed = {s.name: s.passed(tensors[s.name]) for s in interface.inputs if s.name in tensors}
        attributes = interface.decode(dict(self.variant.attributes), self.variant.dtype)
        return functools.partial(interface.call, interface.reference, passed, attributes)

    def record(
        self,
        inputs: Mapping[str, Any],
        real_inputs: Callable[[], Mapping[str, Any]],
        most_calls: int,
    ) -> None:
        """`real_inputs` makes others that have values, for a run that only counts calls."""
        interface, recorder = self.interface, self.recorder
        counter = limited(lambda: self._call_on(real_inputs()), most_calls)
        with one_at_a_time, sdpa_kernel(SDPBackend.MATH), _without_onednn(), torch.enable_grad():
            for name, tensor in inputs.items():
                self._add_input(name, tensor.requires_grad_(name in interface.backward))
            call = self._call_on(inputs)
            with recorder, FunctionDecomposer(recorder), OnDevice(interface.device), counter:
                self.returned = interface.name_results(call())
            self.calls = counter.calls
            self.outputs = {name: self._output(tensor) for name, tensor in self.returned.items()}
            self.changed = [n for n in inputs if recorder.is_changed(inputs[n], self.leaves[n])]
            self.outputs |= {f"{name}_out": self._output(inputs[name]) for name in self.changed}
            if interface.backward:
                upstream = self._upstream()
                with recorder:
                    gradients = gradients_of(self.returned, upstream, inputs, interface.backward)
                self.outputs |= {name: self._output(tensor) for name, tensor in gradients.items()}
        if not self.outputs:
            raise Error("it returns no tensor, and changes none")

    def _upstream(self) -> dict[str, Any]:
        results = {name: tensor for name, tensor in self.returned.items() if tensor.requires_grad}
        self.differentiable = list(results)
        if not results:
            raise Error("backward is asked for, but nothing that it returns has a gradient")
        for name, tensor in results.items():
            node, dtype = self._output(tensor)
            # A kernel's gradient reads the stored output, where autograd has kept a wider one.
            self.recorder.builder.step = f"the gradient's reading of {name}"
            for origin in node.origins() if dtype in SIXTEEN_BITS else ():
                self.recorder.substitutes[origin] = stored(origin, dtype)
        return {
            name: self._add_input(f"d{name}", torch.zeros(y.shape, dtype=y.dtype, device=y.device))
            for name, y in results.items()
        }


def name_by_contents(table: Any) -> str:
    digest = hashlib.sha256(f"{table.dtype} {tuple(table.shape)}".encode())
    digest.update(table.reshape(-1).view(torch.uint8).numpy())
    return digest.hexdigest()[:16]


def written_down(
    variant: Variant,
    outputs: Outputs,
    leaves: Sequence[Node] = (),
    dimensions: Mapping[Any, str] | None = None,
    name_table: Callable[[Any], str] | None = None,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A trace's record, and its tables. `leaves` are in it even if nothing reads them.

    `dimensions` names the symbols. Tables are numbered, unless `name_table` names them.
    """
    nodes = in_order([*(node for node, _ in outputs.values()), *leaves])
    positions = {node: position for position, node in enumerate(nodes)}
    tables, records = {}, []
    numbers: dict[int, int] = {}
    for node in nodes:
        name = node.source
        if node.primitive == "table":
            table = node.source.detach().cpu().contiguous()
            number = numbers.setdefault(id(node.source), len(numbers))
            name = name_table(table) if name_table else str(number)
            tables[name] = table.clone() if name_table else table
        records.append(
            {
                "primitive": node.primitive,
                "operands": [positions[operand] for operand in node.operands],
                "dtype": node.dtype,
                "parameters": [postfix(size, dimensions or {}) for size in node.parameters],
                "name": name,
                "step": node.step,
            }
        )
    record = {
        "dtype": variant.dtype,
        "attributes": {n: v if math.isfinite(v) else str(v) for n, v in variant.attributes},
        "absent": variant.absent,
        "nodes": records,
        "outputs": [
            {"name": name, "node": positions[node], "dtype": dtype}
            for name, (node, dtype) in outputs.items()
        ],
    }
    return record, tables


def on_host(tensors: Mapping[str, Any]) -> dict[str, Tensor]:
    return {name: dense_view_of(tensor.detach().cpu()) for name, tensor in tensors.items()}


@dataclass
class Outline:
    """What a definition's signature takes from its first trace."""

    outputs: list[str]
    differentiable: list[str]
    changed: list[str]
    # By input, as a definition file has them: `varied` and `role`.
    integers: dict[str, dict[str, Any]]
