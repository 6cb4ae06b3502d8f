"""Watches the reference run on tensors that have no data, and gives each tensor its node."""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch._decomp import decomposition_table
from torch._subclasses.fake_tensor import FakeTensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from ..._core import Error
from . import decompositions, lower_indexing, lower_pointwise, lower_reductions  # noqa: F401
from .graph import Builder, Node
from .lowering import LOWERINGS, VIEWS, Call, Value
from .rounding import compute_type, converted, name_of

_LIBRARY_FOLDERS = (
    str(Path(torch.__file__).parent),
    str(Path(__file__).parent),
    str(Path(__file__).parents[2] / "kernelbench"),
)


@functools.cache
def is_users(filename: str) -> bool:
    return not filename.startswith(_LIBRARY_FOLDERS) and Path(filename).name != "contextlib.py"


def _place() -> str:
    """The reference's line, or the step of its gradient."""
    if (gradient := torch._C._current_autograd_node()) is not None:
        return str(gradient.name())
    frame: Any = sys._getframe()
    while not is_users(frame.f_code.co_filename):
        frame = frame.f_back
    return f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}"


def _name_of(operator: Any) -> str:
    name: str = operator.overloadpacket.__name__
    return name if operator.namespace == "aten" else f"{operator.namespace}.{name}"


class RefusalError(Error):
    """Its message already says where in the reference."""


@dataclass
class _Memory:
    """What a tensor and its views share."""

    node: Node


@dataclass
class _Binding:
    # It is kept so that no other tensor gets its id.
    tensor: Any
    memory: _Memory
    # The steps from the memory's node to this tensor's.
    steps: tuple[Callable[[Node], Node], ...] = ()
    # The last result of `view`, and the node that it came from.
    viewed: tuple[Node, Node] | None = None

    def view(self, node: Node) -> Node:
        for step in self.steps:
            node = step(node)
        return node


class Recorder(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, builder: Builder) -> None:
        super().__init__()
        self.builder = builder
        # What is read in place of some nodes, from now on.
        self.substitutes: dict[Node, Node] = {}
        self._bindings: dict[int, _Binding] = {}
        # The operators that are being decomposed, from the reference's own inwards.
        self._within: list[Any] = []

    def bind(self, tensor: Any, node: Node) -> None:
        self._bindings[id(tensor)] = _Binding(tensor, _Memory(node))

    def read(self, tensor: Any) -> Node:
        binding = self._binding_of(tensor)
        node = self.substitutes.get(binding.memory.node, binding.memory.node)
        if not binding.steps:
            return node
        if binding.viewed is None or binding.viewed[1] is not node:
            binding.viewed = binding.view(node), node
        return binding.viewed[0]

    @contextlib.contextmanager
    def within(self, operator: Any, name: str) -> Iterator[None]:
        """Nodes and refusals are put down to the outermost operator."""
        if not self._within:
            self.builder.step = f"{name} at {_place()}"
        self._within.append(operator)
        try:
            yield
        except RefusalError:
            raise
        except Error as error:
            raise RefusalError(f"{self.builder.step}: {error}") from None
        finally:
            self._within.pop()

    def __torch_dispatch__(self, operator: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if operator is torch.ops.prim.device.default:
            # Nearly half of all calls ask this.
            return operator(*args)
        name = _name_of(operator)
        is_repeated = operator in self._within
        with self.within(operator, name.strip("_")):
            _require_fixed_result(operator, name, args)
            if not any("Tensor" in str(result.type) for result in operator._schema.returns):
                if not operator._schema.is_mutable:
                    return operator(*args, **kwargs)
            elif name in LOWERINGS and not operator._schema.is_mutable:
                return self._lower(operator, name, args, kwargs)
            result = (
                NotImplemented if is_repeated else self._decompose(operator, name, args, kwargs)
            )
            if result is NotImplemented:
                raise Error(f"no primitive computes {operator}")
            return result

    def _binding_of(self, tensor: Any) -> _Binding:
        if id(tensor) not in self._bindings:
            data = tensor.constant if isinstance(tensor, FakeTensor) else tensor
            if data is None:
                raise Error("it reads a tensor that no traced step has made")
            self.bind(tensor, self.builder.leaf("table", name_of(data.dtype), data.shape, data))
        return self._bindings[id(tensor)]

    def _lower(self, operator: Any, name: str, args: Any, kwargs: Any) -> Any:
        result = operator(*args, **kwargs)
        tensors = tree_leaves(result)
        first = tensors[0]
        call = Call(self.builder, tuple(first.shape), first.dtype, len(self._within) == 1)
        self.builder.compute = compute_type(first.dtype)
        name_of(first.dtype)
        if name in VIEWS:
            self._bind_view(
                first,
                args[0],
                lambda node: LOWERINGS[name](call, Value(node, args[0].dtype), *args[1:], **kwargs),
            )
            return result
        values, options = tree_map_only(
            torch.Tensor, lambda tensor: Value(self.read(tensor), tensor.dtype), (args, kwargs)
        )
        nodes = LOWERINGS[name](call, *values, **options)
        for tensor, node in zip(
            tensors, [nodes] if isinstance(nodes, Node) else nodes, strict=False
        ):
            self.bind(tensor, node.expand(tensor.shape))
        return result

    def _bind_view(self, tensor: Any, base: Any, step: Callable[[Node], Any]) -> None:
        binding = self._binding_of(base)
        self._bindings[id(tensor)] = _Binding(tensor, binding.memory, (*binding.steps, step))
        # A view that cannot be lowered is refused at its own line.
        self.read(tensor)

    def _write(self, target: Any, source: Any) -> None:
        binding = self._binding_of(target)
        node = converted(self.read(source), source.dtype, target.dtype).expand(target.shape)
        if binding.steps:
            node = lower_indexing.written(binding.memory.node, binding.view, node)
        binding.memory.node = node

    def _decompose(self, operator: Any, name: str, args: Any, kwargs: Any) -> Any:
        plain = name.removesuffix("_") if not name.endswith("__") else name.replace("__i", "__")
        if torch.Tag.inplace_view in operator.tags and plain in VIEWS:
            view = self._as_new(plain, args, kwargs)
            binding = self._binding_of(view)
            result = operator(*args, **kwargs)
            self._bindings[id(result)] = _Binding(result, binding.memory, binding.steps)
            return result
        if operator._schema.is_mutable and "out" in kwargs:
            target = kwargs.pop("out")
            self._write(target, self._as_new(name, args, kwargs))
            return target
        if plain != name and isinstance(args[0], torch.Tensor) and hasattr(torch.ops.aten, plain):
            self._write(args[0], self._as_new(plain, args, kwargs))
            return args[0]
        decomposition = (
            decompositions.OPERATORS.get(name)
            or decomposition_table.get(operator)
            or getattr(operator, "impl_aten", operator.decompose)
        )
        with self:
            return decomposition(*args, **kwargs)

    def _as_new(self, name: str, args: Any, kwargs: Any) -> Any:
        """The form of an operator that returns a new tensor, as if the reference had called it."""
        finished = self._within.pop()
        step = self.builder.step
        try:
            with self:
                return getattr(torch.ops.aten, name)(*args, **kwargs)
        finally:
            self._within.append(finished)
            self.builder.step = step


def _require_fixed_result(operator: Any, name: str, args: Any) -> None:
    if torch.Tag.nondeterministic_seeded in operator.tags:
        raise Error("it draws random numbers; make them an input")
    is_constant = bool(args) and getattr(args[0], "constant", args[0]) is not None
    if torch.Tag.data_dependent_output in operator.tags and not is_constant:
        raise Error("Python reads a tensor's value, so what follows depends on the data; use where")
    has_mask = name == "index" and any(
        index is not None and index.dtype == torch.bool for index in args[1]
    )
    if has_mask or (torch.Tag.dynamic_output_shape in operator.tags and name != "index"):
        raise Error("its shape depends on the data; use where")


class FunctionDecomposer(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self._recorder = recorder

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(function, "__name__", "")
        result = NotImplemented
        if name in decompositions.FUNCTIONS:
            with self._recorder.within(function, name):
                result = decompositions.FUNCTIONS[name](*args, **(kwargs or {}))
        return function(*args, **(kwargs or {})) if result is NotImplemented else result
