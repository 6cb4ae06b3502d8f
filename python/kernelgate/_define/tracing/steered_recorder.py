"""Watches the reference run on a case's real tensors, so that its Python may read their values.

Integer work is exact, so PyTorch does it, and its results enter the graph as tables.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch

from ..._core import Error
from .choices import Keys, Settled, settled_elements
from .graph import Builder, NeedsValues, Node
from .lower_indexing import gathered
from .lower_sorting import SORTS, SortRequest, request_of
from .patchwork import Patchwork
from .recorder import Binding, Memory, Recorder, is_view, tensors_in
from .rounding import converted, holds_floats, name_of

# A step of the reference, how many sorts it had made before, and the axis of this one.
SortId = tuple[str, int, int]
# Gives a node's exact values, and how far a sound kernel's may lie from them.
Evaluate = Callable[[Node], tuple[Any, Any]]

# It stands for the tensors that the reference closes over, among the names of inputs.
_WEIGHTS = ""
# A larger table is not copied, and so must not change during the run.
_MOST_COPIED = 2**20
# With exact arguments these give exact floats.
_EXACT = ("histc", "view", "bincount")


class Unsettled(BaseException):
    """Python reads a value that depends on the choices of these steps, which were left open."""

    def __init__(self, steps: frozenset[str]) -> None:
        self.steps = steps


@dataclass(frozen=True)
class _Source:
    """What a tensor's values come from."""

    integers: frozenset[str] = frozenset()
    floats: frozenset[str] = frozenset()
    # The steps whose choices it depends on, and which the graph makes.
    choices: frozenset[str] = frozenset()

    def __or__(self, other: "_Source") -> "_Source":
        return _Source(
            self.integers | other.integers, self.floats | other.floats, self.choices | other.choices
        )

    @property
    def is_exact(self) -> bool:
        return not self.floats and not self.choices


class _RealMemory(Memory):
    def __init__(self, tensor: Any, node: Node | None, source: _Source) -> None:
        """Without a node, the tensor's own values are right."""
        self.known = tensor.detach() if node is None else None
        if node is not None:
            self.node = node
        self.source = source
        self.layout = tensor.stride(), tensor.storage_offset()
        self.shape = tensor.shape
        self.patchwork: Patchwork | None = None
        self.is_written = False
        self.sort: SortId | None = None


class SteeredRecorder(Recorder):
    def __init__(
        self,
        builder: Builder,
        evaluate: Evaluate,
        settled_steps: frozenset[str],
        proposals: Mapping[SortId, Any],
        alternative: int,
    ) -> None:
        """`proposals` has the kernel's indices, or None, for each sort that is an output."""
        super().__init__(builder)
        self._evaluate = evaluate
        self._settled_steps = settled_steps
        self._proposals = proposals
        self._alternative = alternative
        self._sorts: Counter[str] = Counter()
        # That of the results of the operator that is being lowered.
        self._source = _Source()
        # The inputs whose values Python has read, or a settled choice has.
        self.read_inputs: set[str] = set()
        self.other_alternatives = 0

    def bind_input(self, tensor: Any, node: Node) -> None:
        names = frozenset([node.source])
        if holds_floats(tensor.dtype):
            self._bind(tensor, node, _Source(floats=names))
        else:
            self._bind(tensor, None, _Source(integers=names))

    def bind(self, tensor: Any, node: Node) -> None:
        self._bind(tensor, node, self._source)

    def _bind(self, tensor: Any, node: Node | None, source: _Source) -> None:
        self._bindings[tensor] = Binding(_RealMemory(tensor, node, source))

    def _memory_of(self, tensor: Any) -> _RealMemory:
        memory = self._binding_of(tensor).memory
        assert isinstance(memory, _RealMemory)
        return memory

    def _binding_of(self, tensor: Any) -> Binding:
        if tensor not in self._bindings:
            if holds_floats(tensor.dtype):
                self._bind(tensor, self._table(tensor), _Source(floats=frozenset([_WEIGHTS])))
            else:
                self._bind(tensor, None, _Source())
        return self._bindings[tensor]

    def _table(self, tensor: Any, source: _Source | None = None) -> Node:
        is_shared = holds_floats(tensor.dtype) and tensor.numel() > _MOST_COPIED
        data = tensor.detach() if is_shared else tensor.detach().clone()
        table = self.builder.leaf("table", name_of(data.dtype), data.shape, data)
        if source is not None:
            self.builder.inputs_of_tables[table] = source.integers
        return table

    def read(self, tensor: Any) -> Node:
        memory = self._memory_of(tensor)
        if memory.known is not None or tensor.numel() == 0:
            return self._table(tensor, memory.source)
        if memory.patchwork is None:
            return super().read(tensor)
        return memory.patchwork.read(tensor)

    def is_changed(self, tensor: Any, leaf: Node) -> bool:
        return self._memory_of(tensor).is_written

    def sort_of(self, tensor: Any) -> SortId | None:
        """The sort whose indices it is, or the first few of them."""
        memory = self._memory_of(tensor)
        if memory.sort is None or memory.is_written:
            return None
        axis = memory.sort[2]
        is_whole = tensor.is_contiguous() and tensor.numel() == memory.shape.numel()
        is_start = (tensor.stride(), tensor.storage_offset()) == memory.layout and all(
            size == memory.shape[at] for at, size in enumerate(tensor.shape) if at != axis
        )
        return memory.sort if is_whole or is_start else None

    def values_of(self, tensor: Any) -> Any:
        source = self._memory_of(tensor).source
        self.read_inputs |= source.integers
        if source.is_exact:
            return tensor
        if not holds_floats(tensor.dtype):
            raise Unsettled(source.choices)
        self.read_inputs |= source.floats
        values, reach = self._evaluate(self.read(tensor))
        return self._noted(settled_elements(values, reach, tensor.dtype, self._alternative))

    def _noted(self, settled: Settled) -> Any:
        self.other_alternatives = max(self.other_alternatives, settled.others)
        return settled.values

    def _source_of(self, name: str, args: Any, kwargs: Any) -> _Source:
        source = _Source()
        reads_only_shape = name.endswith("_like") or name.startswith("new_")
        for tensor in tensors_in((args[1:] if reads_only_shape else args, kwargs)):
            source |= self._memory_of(tensor).source
        return source

    def _record(self, operator: Any, name: str, args: Any, kwargs: Any) -> Any:
        if name == "_local_scalar_dense":
            return self.values_of(args[0]).item()
        if name == "lift_fresh":
            is_float = holds_floats(args[0].dtype)
            self._bind(args[0], self._table(args[0]) if is_float else None, _Source())
            return args[0]
        if name == "as_strided":
            return self._bound_by_strides(operator(*args, **kwargs), self._memory_of(args[0]))
        args = self._without_masks(name, args)
        source = self._source_of(name, args, kwargs)
        if source.is_exact and not is_view(name, args) and name not in SORTS:
            result = self._run_exactly(operator, name, args, kwargs, source)
            if result is not NotImplemented:
                return result
        if torch.Tag.data_dependent_output in operator.tags:
            return operator(*(self.values_of(arg) if torch.is_tensor(arg) else arg for arg in args))
        try:
            return super()._record(operator, name, args, kwargs)
        except NeedsValues:
            if source.choices:
                raise Unsettled(source.choices) from None
            raise Error(
                "it has no primitive for values that have rounding errors; give it integers, or a"
                " comparison's result"
            ) from None

    def _bound_by_strides(self, view: Any, memory: _RealMemory) -> Any:
        """Autograd takes such a view for the gradient of each write to a part of a tensor."""
        alias, layout = view.detach(), memory.layout
        self._bindings[view] = Binding(memory, (lambda node: Patchwork(node, *layout).read(alias),))
        return view

    def _without_masks(self, name: str, args: Any) -> Any:
        """The same arguments, with positions for each mask that selects elements."""
        if name == "nonzero" and holds_floats(args[0].dtype):
            with self:
                return (args[0] != 0,)
        if name not in ("index", "index_put", "index_put_", "_index_put_impl_"):
            return args
        if name != "index" and len(args[1]) == 1 and args[2].dim() == 0 and not any(args[3:4]):
            return args
        indices: list[Any] = []
        with self:
            for index in args[1]:
                is_mask = index is not None and index.dtype in (torch.bool, torch.uint8)
                indices += index.nonzero().unbind(1) if is_mask else [index]
        return (args[0], indices, *args[2:])

    def _run_exactly(
        self, operator: Any, name: str, args: Any, kwargs: Any, source: _Source
    ) -> Any:
        """Gives NotImplemented if the result is in floating point, and so belongs in the graph."""
        if operator._schema.is_mutable:
            target = kwargs.get("out", args[0] if args else None)
            memory = self._memory_of(target)
            if memory.known is None:
                return NotImplemented
            memory.source |= source
            memory.is_written |= torch.Tag.inplace_view not in operator.tags
            return operator(*args, **kwargs)
        if any(result.alias_info for result in operator._schema.returns) and name != "view":
            return NotImplemented
        result = operator(*args, **kwargs)
        tensors = tensors_in(result)
        if name not in _EXACT and any(holds_floats(tensor.dtype) for tensor in tensors):
            return NotImplemented
        for tensor in tensors:
            self._bind(tensor, self._table(tensor) if holds_floats(tensor.dtype) else None, source)
            if name == "view":
                self._memory_of(tensor).retyped = tensor, args[0]
            if name in ("_to_copy", "clone"):
                self._memory_of(tensor).sort = self.sort_of(args[0])
        if torch.Tag.dynamic_output_shape in operator.tags and name != "index":
            self.read_inputs |= source.integers
        return result

    def _lower(self, operator: Any, name: str, args: Any, kwargs: Any) -> Any:
        if is_view(name, args):
            return super()._lower(operator, name, args, kwargs)
        source = self._source = self._source_of(name, args, kwargs)
        result = super()._lower(operator, name, args, kwargs)
        tensors = tensors_in(result)
        if name in ("_to_copy", "clone") and not holds_floats(result.dtype):
            self._memory_of(result).sort = self.sort_of(args[0])
        if name in SORTS and (len(tensors) > 1 or name.startswith("arg")):
            self._choose_indices(name, args, kwargs, tensors, source)
        elif not holds_floats(tensors[-1].dtype):
            is_choice = any(holds_floats(arg.dtype) for arg in tensors_in(args))
            retyped = self._memory_of(tensors[-1]).retyped
            self._choose_elements(tensors[-1], source, is_choice)
            self._memory_of(tensors[-1]).retyped = retyped
        return result

    def _bind_view(self, tensor: Any, base: Any, step: Callable[[Node], Any]) -> None:
        self._bindings[tensor] = self._binding_of(base).then(step)

    def _choose_elements(self, tensor: Any, source: _Source, is_choice: bool) -> None:
        memory = self._memory_of(tensor)
        if source.is_exact:
            self._bind(tensor, None, source)
        elif is_choice and self.builder.step not in self._settled_steps:
            memory.source = source | _Source(choices=frozenset([self.builder.step]))
        elif is_choice:
            values, reach = self._evaluate(memory.node)
            settled = settled_elements(values, reach, tensor.dtype, self._alternative)
            # A view shares its memory with the floats whose bits it is.
            tensor.set_(self._noted(settled).to(tensor.device))
            self._bind(tensor, None, _Source(source.integers))
            self.read_inputs |= source.floats

    def _choose_indices(
        self, name: str, args: Any, kwargs: Any, results: list[Any], source: _Source
    ) -> None:
        x, indices, step = args[0], results[-1], self.builder.step
        request = request_of(name, *args[1:], **kwargs)
        sort = step, self._sorts[step], (request.dim or 0) % max(x.dim(), 1)
        self._sorts[step] += 1
        is_settled = sort in self._proposals or (
            step in self._settled_steps and not source.is_exact
        )
        if is_settled and x.dim() > 0 and indices.numel() > 0:
            self._settle_sort(request, x, results, sort)
            self.read_inputs |= source.floats
            source = _Source(source.integers)
        if source.is_exact or is_settled:
            self._bind(indices, None, _Source(source.integers))
            if not holds_floats(x.dtype) and source.is_exact:
                self._bind(results[0], None, source)
        else:
            self._memory_of(indices).source = source | _Source(choices=frozenset([step]))
        if name in ("sort", "topk"):
            self._memory_of(indices).sort = sort

    def _settle_sort(self, request: SortRequest, x: Any, results: list[Any], sort: SortId) -> None:
        node, indices = self.read(x), results[-1]
        if request.dim is None:
            node = node.flatten()
        axis = sort[2]
        kept = [1 if at == axis else size for at, size in enumerate(node.shape)]
        kept[axis] = indices.numel() * node.shape[axis] // x.numel()
        values, reach = (
            part.reshape(-1, node.shape[axis]) for part in self._evaluate(node.to_rows([axis]))
        )
        keys = Keys(values, reach, kept[axis], request)
        by_row = indices.view(kept).movedim(axis, -1)
        proposed = self._proposals.get(sort)
        if proposed is not None and proposed.numel() > 0:
            rows = proposed.long().reshape([*kept[:axis], -1, *kept[axis + 1 :]]).movedim(axis, -1)
            chosen = keys.followed(rows.reshape(len(values), -1))
        elif sort in self._proposals:
            chosen = keys.settled(0).values
        else:
            chosen = self._noted(keys.settled(self._alternative))
        by_row.copy_(chosen.view(by_row.shape))
        if len(results) > 1:
            index = self._table(indices.view(kept))
            self.bind(results[0], gathered(node, axis, index).reshape(results[0].shape))

    def _write(self, target: Any, source: Any) -> None:
        binding, memory = self._binding_of(target), self._memory_of(target)
        origin = self._memory_of(source).source
        if not holds_floats(target.dtype) and holds_floats(source.dtype):
            with self:
                source = source.to(target.dtype)
            origin = self._memory_of(source).source
        memory.is_written = True
        memory.source |= origin
        if target.numel() > 0 and not (memory.known is not None and origin.is_exact):
            node = converted(self.read(source), source.dtype, target.dtype).expand(target.shape)
            if memory.known is not None:
                memory.node, memory.known = self._table(memory.known), None
            if not binding.steps:
                memory.node, memory.patchwork = node, None
            else:
                memory.patchwork = memory.patchwork or Patchwork(memory.node, *memory.layout)
                memory.patchwork.write(target, node)
        target.copy_(source)
