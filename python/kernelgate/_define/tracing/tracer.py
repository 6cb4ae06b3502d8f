"""Traces a reference on symbolic sizes and without values, so that one graph serves many cases."""

import contextlib
import dataclasses
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch._dynamo.source import ConstantSource
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import DimDynamic, ShapeEnv

from ..._core import Error, Tensor
from ..interface import Interface
from .case_tracer import CaseTracer
from .expressions import postfix
from .graph import Builder, NeedsValues, Node
from .length_limit import MOST_CALLS
from .places import cause_of
from .recorder import Recorder
from .run import Outline, Run, Variant, name_by_contents, on_host, written_down
from .usage import SELECTIONS
from .variations import integer_facts

# A symbolic trace takes about as long as so many at fixed sizes.
_WORTH_A_SYMBOLIC_TRACE = 3
# A sweep tries no size at which a loop would make a graph of many more nodes than this.
_MOST_SWEPT_NODES = 25_000


@dataclass
class _Trace:
    # As a definition file has it.
    record: dict[str, Any]
    tables: dict[str, Any]
    outline: Outline
    calls: int
    # The dimensions whose very sizes the reference has used, as math.sqrt does.
    specialised: list[str]


def _are_sorted_indices(node: Node) -> bool:
    while node.primitive == "cast":
        node = node.operands[0]
    is_sorted = any(copy.primitive == "sort_by" for copy in node.copies())
    return is_sorted and all(origin.primitive == "iota" for origin in node.origins())


class _SymbolicRun:
    """The dimensions in `symbolic` may later have other sizes."""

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

    def _zeros(self, sizes: Mapping[str, Any]) -> dict[str, Any]:
        return {
            spec.name: torch.zeros(
                spec.shape(sizes),
                dtype=self.variant.torch_type(spec.dtype),
                device=self.interface.device,
            )
            for spec in self.interface.inputs
            if spec.name not in self.variant.absent
        }

    def trace(self, most_calls: int) -> _Trace:
        interface, builder = self.interface, Builder(self.variant.dtype)
        run = Run(interface, self.variant, Recorder(builder))
        with (
            FakeTensorMode(shape_env=self.shapes, allow_non_fake_inputs=True),
            enable_python_dispatcher(),
        ):
            run.record(self._zeros(self.sizes), lambda: self._zeros(self.hints), most_calls)
        if any(_are_sorted_indices(node) for node, _ in run.outputs.values()):
            # They are judged by the values that they select.
            raise NeedsValues
        record, tables = written_down(
            self.variant, run.outputs, list(run.leaves.values()), self.names, name_by_contents
        )
        record["conditions"] = self.conditions()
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
            for use in builder.index_uses
        ]
        examples = {spec.name: spec.example for spec in interface.inputs}
        integers = integer_facts(interface, examples, uses, run.changed)
        outline = Outline(list(run.outputs), run.differentiable, run.changed, integers)
        return _Trace(record, tables, outline, run.calls, specialised)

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


@dataclass
class _History:
    first: _Trace
    is_delivered: bool = False
    # How often each choice of the specialised dimensions has been asked for.
    requests: Counter[tuple[int, ...]] = field(default_factory=Counter)


class Tracer:
    """Traces each variant, and again for any sizes that its traces so far do not serve.

    Making one raises NeedsValues if the reference cannot be traced in this way.
    """

    is_per_case = False
    variant = staticmethod(CaseTracer.variant)

    def __init__(self, interface: Interface, allow: Sequence[str]) -> None:
        self._interface = interface
        self._on_values = CaseTracer(interface, allow)
        self._histories: dict[Variant, _History] = {}
        self._refusals: dict[object, str] = {}
        # Whether a sweep chooses the sizes. Those that a user names may take long to trace.
        self.is_sweeping = False
        usual = Variant.usual(interface, interface.usual_dtypes[0])
        self.outline = self._first(usual).outline
        for variant in self._neighbours_of(usual):
            with contextlib.suppress(Error):  # Its own cases will report that.
                self._first(variant)

    def _neighbours_of(self, usual: Variant) -> list[Variant]:
        """An option, such as a list of lengths, may be all that makes the reference read values."""
        interface = self._interface
        others = [
            dataclasses.replace(usual, absent=(spec.name,))
            for spec in interface.inputs
            if spec.given.optional
        ]
        for spec in interface.attributes:
            for held in spec.held()[1:] if spec.kind != "real" else ():
                attributes = dict(usual.attributes) | {spec.name: held}
                others.append(Variant(usual.dtype, tuple(attributes.items())))
        return others

    def _first(self, variant: Variant) -> _Trace:
        if variant not in self._histories:
            sizes = self._interface.usual_sizes()
            try:
                trace = self._trace(variant, sizes, True, MOST_CALLS)
            except Error as error:
                listed = ", ".join([variant.dtype, *(f"{n}={size}" for n, size in sizes.items())])
                raise Error(f"the reference cannot be traced in {listed}: {error}") from error
            usual = Counter(
                {tuple(sizes[name] for name in trace.specialised): _WORTH_A_SYMBOLIC_TRACE}
            )
            self._histories[variant] = _History(trace, requests=usual)
        return self._histories[variant].first

    def next(self, variant: Variant, sizes: Mapping[str, int]) -> tuple[str, dict[str, Tensor]]:
        request = variant, tuple(sizes.items()), self.is_sweeping
        if request not in self._refusals:
            try:
                trace = self._next(variant, sizes)
                return json.dumps(trace.record), on_host(trace.tables)
            except NeedsValues:
                self._refusals[request] = (
                    "the reference reads values here, and not where it was first traced; define it"
                    " with these sizes and this type"
                )
            except Error as error:
                self._refusals[request] = str(error)
        raise Error(self._refusals[request])

    def _next(self, variant: Variant, sizes: Mapping[str, int]) -> _Trace:
        first = self._first(variant)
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
        growth = max(_MOST_SWEPT_NODES / len(first.record["nodes"]), 2)
        swept = min(int(growth * max(first.calls, 1)), MOST_CALLS)
        return self._trace(variant, sizes, is_symbolic, swept if self.is_sweeping else MOST_CALLS)

    def _trace(
        self, variant: Variant, sizes: Mapping[str, int], is_symbolic: bool, most_calls: int
    ) -> _Trace:
        free = [name for name in self._interface.free_dimensions() if sizes[name] > 1]
        if is_symbolic and free:
            # Some of PyTorch takes no symbolic size. A true fault shows again below.
            with contextlib.suppress(Exception):
                return _SymbolicRun(self._interface, variant, sizes, free).trace(most_calls)
        try:
            return _SymbolicRun(self._interface, variant, sizes, ()).trace(most_calls)
        except Exception as error:
            raise Error(cause_of(error)) from error

    def unused_elements(self, variant: Variant, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
        nodes = self._first(variant).record["nodes"]
        selects = any(node["primitive"] in SELECTIONS for node in nodes)
        return self._on_values.unused_elements(variant, tensors) if selects else {}
