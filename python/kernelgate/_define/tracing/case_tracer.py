"""Traces each case on its own values, for a reference that reads them or inputs that are drawn."""

import functools
import hashlib
import json
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from ..._call.frameworks import named
from ..._core import CaseGraph, Error, Tensor
from ..drawing import USUAL_SIZES
from ..inputs import Extent, InputSpec, is_float, sizes_from
from ..interface import Interface
from .choices import require_few, slack_between
from .cost_model import CostModel
from .graph import Builder, Node
from .length_limit import MOST_CALLS
from .places import RefusalError, cause_of
from .rounding import holds_floats
from .run import Outline, Outputs, Run, Variant, name_by_contents, on_host, written_down
from .steered_recorder import SortId, SteeredRecorder, Unsettled
from .usage import used_elements
from .variations import integer_facts

Tensors = Mapping[str, Any]

_KEPT_GRAPHS = 16
# A reference that raises is tried at larger sizes, until its inputs have gained so many elements.
_MOST_GROWTH = 2**24
# To trace and to evaluate a node takes about as long as so many of the engine's operations.
_OPERATIONS_IN_A_NODE = 1000


def _in_torch(tensors: Mapping[str, Tensor]) -> dict[str, Any]:
    return {name: named("torch").wrap(tensor).cpu() for name, tensor in tensors.items()}


def _bytes_of(tensor: Any) -> Any:
    return tensor.reshape(-1).view(torch.uint8)


def _ordinary_values(spec: InputSpec, sizes: Mapping[str, int], variant: Variant) -> Any:
    """For an input that is not drawn by a function."""
    dtype = variant.torch_type(spec.dtype)
    if spec.example is not None:
        return spec.example.cpu().to(dtype)
    shape, generator = spec.shape(sizes), torch.Generator().manual_seed(len(spec.name))
    ends = spec.given.range or ((-torch.inf, torch.inf) if holds_floats(dtype) else (0, 2))
    low, high = (Extent(end).at(sizes) if isinstance(end, str) else end for end in ends)
    if not is_float(spec.dtype or variant.dtype):
        end = max(int(high), int(low) + 1)
        return torch.randint(int(low), end, shape, generator=generator).to(dtype)
    values = torch.randn(shape, generator=generator)
    return (values.abs() if low >= 0 else values).clamp(low, high).to(dtype)


@dataclass
class _Traced:
    # The variant, and each tensor's name, type and shape.
    form: object
    # The bytes of the tensors that the graph depends on.
    steering: dict[str, Any]
    graph: CaseGraph


class CaseTracer:
    is_per_case = True
    is_sweeping = False

    def __init__(self, interface: Interface, allow: Sequence[str]) -> None:
        self._interface = interface
        self._allow = list(allow)
        # The steps whose choices Python reads in an ordinary case.
        self._settled_steps: frozenset[str] = frozenset()
        # By output, the sort whose indices it is.
        self._sorts: dict[str, SortId] = {}
        self._traced: deque[_Traced] = deque(maxlen=_KEPT_GRAPHS)
        self._cost_models: dict[str, CostModel] = {}

    @staticmethod
    def variant(dtype: str, attributes: Mapping[str, float], absent: Sequence[str]) -> Variant:
        return Variant(dtype, tuple(attributes.items()), tuple(absent))

    def started(self) -> "CaseTracer":
        """Traces an ordinary case, and sets what the engine reads: `outline` to `digest`."""
        interface = self._interface
        variant = Variant.usual(interface, interface.usual_dtypes[0])
        inputs, run, recorder = self._first_run(variant)
        integers = integer_facts(
            interface, inputs, recorder.builder.index_uses, run.changed, recorder.read_inputs
        )
        self.outline = Outline(list(run.outputs), run.differentiable, run.changed, integers)
        self._find_sorts(run, recorder)
        self.recorded_sizes = list(interface.function.recorded_sizes if interface.function else ())
        self.followed = list(self._sorts)
        record, _ = written_down(variant, run.outputs, name_table=name_by_contents)
        graph = [{**node, "step": ""} for node in record["nodes"]]
        essence = json.dumps([graph, record["outputs"], sorted(self._allow)])
        self.digest = hashlib.sha256(essence.encode()).hexdigest()[:16]
        return self

    def only_case(self, variant: Variant, tensors: Tensors, results: Tensors) -> Outputs:
        """In place of `started`, for a reference that has one case. `results` are the kernel's."""
        run, recorder, steps = self._run(variant, tensors, frozenset())
        self._find_sorts(run, recorder)
        if self._sorts:
            tensors = {**tensors, **{name: results[name] for name in self._sorts}}
            run, recorder, steps = self._run(variant, tensors, steps)
        if not recorder.other_alternatives:
            return run.outputs
        return self._widened(variant, tensors, run, steps, recorder.other_alternatives)

    def _find_sorts(self, run: Run, recorder: SteeredRecorder) -> None:
        sorts = {name: recorder.sort_of(tensor) for name, tensor in run.returned.items()}
        self._sorts = {name: sort for name, sort in sorts.items() if sort is not None}

    def _first_run(self, variant: Variant) -> tuple[Tensors, Run, SteeredRecorder]:
        refusals: dict[str, Error] = {}
        elements: list[int] = []
        for self.usual_size in USUAL_SIZES:
            if elements and elements[-1] - elements[0] > _MOST_GROWTH:
                break
            sizes = sizes_from(self._interface.dimensions, self.usual_size)
            listed = ", ".join([variant.dtype, *(f"{n}={size}" for n, size in sizes.items())])
            try:
                if listed not in refusals:
                    inputs = self._ordinary_inputs(variant, sizes)
                    elements.append(sum(tensor.numel() for tensor in inputs.values()))
                    run, recorder, self._settled_steps = self._run(variant, inputs, frozenset())
                    return inputs, run, recorder
            except Error as error:
                refusals[listed] = error
                if isinstance(error.__cause__, RefusalError):
                    refusals = {listed: error}
                    break  # No other size would change it.
        listed, refusal = next(iter(refusals.items()))
        raise Error(f"the reference cannot be traced in {listed}: {refusal}") from refusal

    def _ordinary_inputs(self, variant: Variant, sizes: Mapping[str, int]) -> dict[str, Any]:
        interface = self._interface
        if interface.function is not None:
            return interface.function.draw(interface.inputs, sizes, variant.dtype, 0)
        present = [spec for spec in interface.inputs if spec.name not in variant.absent]
        return {spec.name: _ordinary_values(spec, sizes, variant) for spec in present}

    def _evaluated(
        self, variant: Variant, tensors: Tensors, nodes: Sequence[Node], may_sample: bool = True
    ) -> list[tuple[Any, Any]]:
        """Each node's exact values, and how far a sound kernel's may lie from them."""
        outputs = {str(place): (node.flatten(), "f64") for place, node in enumerate(nodes)}
        record, tables = written_down(variant, outputs)
        graph = CaseGraph(json.dumps(record), on_host(tables), [])
        found = graph.evaluate(on_host(tensors), variant.dtype, self._allow, may_sample)
        wrap = named("torch").wrap
        return [
            (wrap(found[name][0]).view(node.shape), wrap(found[name][1]).view(node.shape))
            for name, node in zip(outputs, nodes, strict=True)
        ]

    def _run(
        self, variant: Variant, tensors: Tensors, steps: frozenset[str], alternative: int = 0
    ) -> tuple[Run, SteeredRecorder, frozenset[str]]:
        """Runs the reference again whenever Python reads a choice that `steps` left open."""
        interface = self._interface

        def copies() -> dict[str, Any]:
            names = [spec.name for spec in interface.inputs if spec.name in tensors]
            return {name: tensors[name].to(interface.device, copy=True) for name in names}

        def evaluate(node: Node) -> tuple[Any, Any]:
            return self._evaluated(variant, tensors, [node])[0]

        proposals = {sort: tensors.get(name) for name, sort in self._sorts.items()}
        while True:
            recorder = SteeredRecorder(
                Builder(variant.dtype, has_values=True), evaluate, steps, proposals, alternative
            )
            run = Run(interface, variant, recorder)
            try:
                run.record(copies(), copies, MOST_CALLS)
                return run, recorder, steps
            except Unsettled as unsettled:
                if unsettled.steps <= steps:
                    raise Error(f"{recorder.builder.step}: its value cannot be settled") from None
                steps |= unsettled.steps
            except Exception as error:
                raise Error(cause_of(error)) from error

    def _widened(
        self, variant: Variant, tensors: Tensors, run: Run, steps: frozenset[str], others: int
    ) -> Outputs:
        """The outputs, with no claim on the elements that an open choice would change."""
        require_few(others)
        # The upstream gradients may not have been made yet. Any ordinary ones show the same.
        generator = torch.Generator().manual_seed(0)

        def values_of(its_run: Run) -> list[tuple[Any, Any]]:
            if list(its_run.outputs) != list(run.outputs):
                raise Error("which results there are depends on a near tie")
            upstream = {
                f"d{name}": torch.randn(y.shape, generator=generator.manual_seed(0)).to(y.dtype)
                for name, y in its_run.returned.items()
                if name in its_run.differentiable
            }
            nodes = [node for node, _ in its_run.outputs.values()]
            return self._evaluated(variant, {**tensors, **upstream}, nodes, its_run is run)

        exact = values_of(run)
        alternatives = [
            values_of(self._run(variant, tensors, steps, number + 1)[0]) for number in range(others)
        ]
        widened = dict(run.outputs)
        for place, (name, (node, dtype)) in enumerate(run.outputs.items()):
            slack = slack_between(*exact[place], [found[place][0] for found in alternatives])
            if name.removeprefix("d") in self._interface.backward:
                slack = slack.masked_fill(slack > 0, torch.inf)
            if slack.any():
                node.builder.step = "a near tie"
                table = node.builder.leaf("table", "f32", slack.shape, slack)
                widened[name] = node.apply("widen", table, dtype="f32"), dtype
        return widened

    def _graph_of(self, variant: Variant, tensors: Tensors) -> CaseGraph:
        form = variant, sorted((name, t.dtype, t.shape) for name, t in tensors.items())
        for traced in self._traced:
            if traced.form == form and all(
                torch.equal(kept, _bytes_of(tensors[name]))
                for name, kept in traced.steering.items()
            ):
                return traced.graph
        run, recorder, steps = self._run(variant, tensors, self._settled_steps)
        if unknown := [name for name in run.outputs if name not in self.outline.outputs]:
            raise Error(f"it has the result {unknown[0]}, which it had not on ordinary inputs")
        outputs = run.outputs
        plain = {spec.name for spec in self._interface.inputs if spec.plain}
        steering = {
            name
            for name, tensor in tensors.items()
            if name in recorder.read_inputs | plain or not holds_floats(tensor.dtype)
        }
        if recorder.other_alternatives:
            outputs = self._widened(variant, tensors, run, steps, recorder.other_alternatives)
            steering = set(tensors)
        record, tables = written_down(variant, outputs, list(run.leaves.values()))
        graph = CaseGraph(json.dumps(record), on_host(tables), sorted(steering))
        kept = {name: _bytes_of(tensors[name]).clone() for name in steering}
        self._traced.appendleft(_Traced(form, kept, graph))
        return graph

    def _plain_graph(self, variant: Variant, sizes: Mapping[str, int]) -> tuple[CaseGraph, int]:
        """On ordinary inputs, and without regard to near ties. It gives the count of nodes too."""
        run, _, _ = self._run(variant, self._ordinary_inputs(variant, sizes), self._settled_steps)
        record, tables = written_down(variant, run.outputs, list(run.leaves.values()))
        return CaseGraph(json.dumps(record), on_host(tables), []), len(record["nodes"])

    def _cost_parts(self, dtype: str, sizes: Mapping[str, int]) -> list[float]:
        graph, nodes = self._plain_graph(Variant.usual(self._interface, dtype), sizes)
        return [*graph.cost(dtype), nodes]

    # The engine calls the rest.

    def graph_of(self, variant: Variant, tensors: Mapping[str, Tensor]) -> CaseGraph:
        upstream = {f"d{name}" for name in self.outline.differentiable}
        given = {name: tensor for name, tensor in tensors.items() if name not in upstream}
        return self._graph_of(variant, _in_torch(given))

    def ordinary_graph(self, variant: Variant, sizes: Mapping[str, int]) -> CaseGraph:
        return self._plain_graph(variant, sizes)[0]

    def estimate(self, variant: Variant, sizes: Mapping[str, int]) -> list[float]:
        """The members of the engine's Cost."""
        if variant.dtype not in self._cost_models:
            dimensions = self._interface.dimensions
            measure = functools.partial(self._cost_parts, variant.dtype)
            usual = sizes_from(dimensions, self.usual_size)
            self._cost_models[variant.dtype] = CostModel(measure, dimensions, usual)
        traffic, operations, *rest, nodes = (
            self._cost_models[variant.dtype].estimate(sizes).tolist()
        )
        return [traffic, operations + nodes * _OPERATIONS_IN_A_NODE, *rest]

    def draw(self, variant: Variant, sizes: Mapping[str, int], key: int) -> dict[str, Tensor]:
        function = self._interface.function
        assert function is not None
        drawn = function.draw(self._interface.inputs, sizes, variant.dtype, key)
        # The function may return the same tensors again, and the engine keeps these.
        return on_host({name: tensor.clone() for name, tensor in drawn.items()})

    def unused_elements(self, variant: Variant, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
        inputs = _in_torch(tensors)
        run, recorder, _ = self._run(variant, inputs, self._settled_steps)
        evaluate = functools.partial(self._evaluated, variant, inputs)
        used = used_elements([node for node, _ in run.outputs.values()], evaluate)
        unused = {
            spec.name: ~used[spec.name]
            for spec in self._interface.floats_in(variant.dtype)
            if spec.name in used.keys() - recorder.read_inputs
        }
        return on_host({name: mask for name, mask in unused.items() if mask.any()})
