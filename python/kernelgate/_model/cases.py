"""Traces a call's own code, and makes the cases that the engine judges."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from .._core import Tensor
from .._define.interface import MOST_INPUTS, Interface
from .._define.tracing.case_tracer import CaseTracer
from .._define.tracing.graph import Node
from .._define.tracing.rounding import name_of
from .._define.tracing.run import Outputs, Variant, on_host, written_down
from .calls import RETURNED, Call
from .naming import identifier
from .own_code import MARKER, MARKER_COPY, OwnCode
from .plans import Plan


@dataclass
class RecordedCase:
    """A definition that serves one call, and that call's tensors."""

    definition: str
    tables: dict[str, Tensor]
    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor]
    # The gradients that are tiny beside the others.
    negligible: list[str]


def storage_type(plan: Plan) -> Any:
    """The type T of its case, which is the narrowest that it computes in."""
    made = [*plan.results.values(), *(s for c in plan.children.values() for s in c.passed.values())]
    if any(slot.values.dtype == torch.float64 for slot in made):
        return torch.float64
    types = {slot.values.dtype for slot in [*made, *plan.inputs]}
    return next((dtype for dtype in (torch.bfloat16, torch.float16) if dtype in types), torch.float)


def _is_zero(node: Node) -> bool:
    return all(o.primitive == "constant" and o.parameters == (0,) for o in node.origins())


def _negligible(gradients: Mapping[str, Any]) -> list[str]:
    sizes = {name: float(g.abs().max()) for name, g in gradients.items() if g.numel() > 0}
    return [
        name
        for name, size in sizes.items()
        if size < max(sizes.values()) * torch.finfo(gradients[name].dtype).eps ** 0.5
    ]


class Trace:
    """Making one raises Error if the code cannot be traced."""

    def __init__(self, code: OwnCode, device: Any, allow: Sequence[str]) -> None:
        self._code, self._allow = code, allow
        dtype = storage_type(code.plan)
        self._variant = Variant(name_of(dtype))
        tensors = {MARKER: torch.zeros(1, dtype=dtype, device="cpu")}
        tensors |= {name: slot.values.load() for slot, name in code.inputs.items()}
        tensors |= {name: parameter.detach() for name, parameter in code.weights.items()}
        differentiated = code.differentiated()
        interface = Interface(code, {"inputs": tensors, "backward": differentiated})
        interface.device = device or interface.device
        indices = {n: slot.values.load() for n, slot in code.outputs.items() if not slot.is_float}
        self._outputs = CaseTracer(interface, allow).only_case(self._variant, tensors, indices)
        # By the name of each gradient, that of its input.
        self._gradients = {f"d{name}": name for name in differentiated[1:]}
        self._tensors = tensors | {f"d{MARKER_COPY}": tensors[MARKER]}
        for name, slot in code.outputs.items():
            if slot.gradient is not None:
                self._tensors[f"d{name}"] = slot.gradient.load()

    def _result(self, name: str) -> Any:
        """The model's value for an output."""
        if name in self._code.outputs:
            return self._code.outputs[name].values.load()
        source = self._gradients.get(name, MARKER)
        gradient = None if source == MARKER else self._code.gradient_of(source)
        return torch.zeros_like(self._tensors[source]).cpu() if gradient is None else gradient

    def _needs_judging(self, name: str) -> bool:
        """A parent hands many tensors on as they are, and has no gradient for many."""
        node = self._outputs[name][0]
        if node.primitive == "input":
            return not torch.equal(self._tensors[node.source].cpu(), self._result(name))
        if name in self._gradients and _is_zero(node):
            return self._code.gradient_of(self._gradients[name]) is not None
        return name in self._gradients or name in self._code.outputs

    def by_layer(self) -> dict[Call | None, list[str]]:
        """The outputs to judge: under each checkpoint those of the layer that it follows, and the
        rest under None."""
        code = self._code
        checkpoints = [child for child in code.plan.children.values() if child.call.is_checkpoint]
        output_names = {slot: name for name, slot in code.outputs.items()}
        # A layer reads the checkpoint before it, and the gradient of its own.
        readers = {}
        for number, child in enumerate(checkpoints):
            readers[code.inputs[child.after[RETURNED]]] = number + 1
            readers |= {f"d{output_names[slot]}": number for slot in child.passed.values()}

        def last_layer(node: Node, of_operands: list[int]) -> int:
            own = readers.get(node.source, 0) if node.primitive == "input" else 0
            return max([own, *of_operands])

        layers = [*(child.call for child in checkpoints), None]
        groups: dict[Call | None, list[str]] = {layer: [] for layer in [None, *layers]}
        for name in filter(self._needs_judging, self._outputs):
            number = self._outputs[name][0].derive(lambda node: node.operands, last_layer)
            groups[layers[number]].append(name)
        # Where all are plain copies, one of them stands for the call.
        groups[None] = groups[None] or [[MARKER_COPY, *filter(code.outputs.get, self._outputs)][-1]]
        return groups

    def cases(self, kind: str, names: Sequence[str]) -> Iterator[RecordedCase]:
        """One, unless there are more outputs than a definition may have."""
        for first in range(0, len(names), MOST_INPUTS):
            part = {name: self._outputs[name] for name in names[first : first + MOST_INPUTS]}
            results = {name: self._result(name) for name in part}
            gradients = {name: results[name] for name in part if name in self._gradients}
            text, tables, inputs = _written_down(
                kind, self._variant, part, self._tensors, self._allow
            )
            yield RecordedCase(
                text, on_host(tables), on_host(inputs), on_host(results), _negligible(gradients)
            )


def _written_down(
    kind: str, variant: Variant, outputs: Outputs, tensors: Mapping[str, Any], allow: Sequence[str]
) -> tuple[str, dict[str, Any], dict[str, Any]]:
    """The definition's text, its tables, and its inputs. Those that do not fit become tables."""
    trace, tables = written_down(variant, outputs)
    leaves = [node for node in trace["nodes"] if node["primitive"] == "input"]
    read = sorted(
        {node["name"] for node in leaves}, key=lambda name: (-tensors[name].numel(), name)
    )
    inputs = {name: tensors[name] for name in [MARKER, *read[: MOST_INPUTS - 1]]}
    for node in leaves:
        if node["name"] not in inputs:
            node["primitive"], tables[node["name"]] = "table", tensors[node["name"]]
    record = {
        "definition_format": 1,
        "name": identifier(kind),
        "dtypes": [variant.dtype],
        "dimensions": [],
        "inputs": [
            {
                "name": name,
                "axes": list(map(str, tensor.shape)),
                "dtype": None if name == MARKER else name_of(tensor.dtype),
            }
            for name, tensor in inputs.items()
        ],
        "outputs": [{"name": name, "inferred": True} for name in outputs],
        "allow": sorted(set(allow)),
        "traces": [trace],
    }
    return json.dumps(record), tables, inputs
