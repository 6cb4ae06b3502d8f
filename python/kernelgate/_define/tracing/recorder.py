"""Watches the reference run on tensors that have no data, and gives each tensor its node."""

import contextlib
import functools
from collections.abc import Callable, Iterator, MutableMapping
from dataclasses import dataclass
from typing import Any

import torch
from torch._decomp import decomposition_table
from torch._subclasses.fake_tensor import FakeTensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils.weak import WeakIdKeyDictionary

from ..._core import Error
from . import decompositions, lower_indexing, lower_pointwise, lower_reductions  # noqa: F401
from .graph import Builder, NeedsValues, Node
from .lowering import LOWERINGS, VIEWS, Call, Value
from .places import RefusalError, users_line
from .rounding import compute_type, converted, holds_floats, name_of


def tensors_in(value: Any) -> list[Any]:
    if isinstance(value, torch.Tensor):
        return [value]
    if isinstance(value, dict):
        value = list(value.values())
    return (
        [t for item in value for t in tensors_in(item)] if isinstance(value, list | tuple) else []
    )


def is_view(name: str, args: Any) -> bool:
    """A view as another type does not count, and has a node of its own."""
    changes_type = name == "view" and isinstance(args[1], torch.dtype) and args[1] != args[0].dtype
    return name in VIEWS and not changes_type


@functools.cache
def _name_of(operator: Any) -> str:
    name: str = operator.overloadpacket.__name__
    return name if operator.namespace == "aten" else f"{operator.namespace}.{name}"


@dataclass
class Memory:
    """What a tensor and its views share."""

    node: Node
    # If it is another tensor's bits as a new type: the view that took them, and that tensor.
    retyped: tuple[Any, Any] | None = None


@dataclass
class Binding:
    memory: Memory
    # The steps from the memory's node to this tensor's.
    steps: tuple[Callable[[Node], Node], ...] = ()
    # The last result of `view`, and the node that it came from.
    viewed: tuple[Node, Node] | None = None

    def then(self, step: Callable[[Node], Node]) -> "Binding":
        return Binding(self.memory, (*self.steps, step))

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
        self._bindings: MutableMapping[Any, Binding] = WeakIdKeyDictionary()
        # The operators that are being decomposed, from the reference's own inwards.
        self._within: list[Any] = []

    def bind(self, tensor: Any, node: Node) -> None:
        self._bindings[tensor] = Binding(Memory(node))

    def bind_input(self, tensor: Any, node: Node) -> None:
        self.bind(tensor, node)

    def is_changed(self, tensor: Any, leaf: Node) -> bool:
        return self.read(tensor) is not leaf

    def values_of(self, tensor: Any) -> Any:
        """The tensor, as Python is to read it."""
        if getattr(tensor, "constant", tensor) is None:
            raise NeedsValues
        return tensor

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
            self.builder.step = f"{name} at {users_line()}"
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
        with self.within(operator, name.strip("_")):
            if torch.Tag.nondeterministic_seeded in operator.tags:
                raise Error("it draws random numbers; make them an input")
            target = kwargs.get("out", args[0] if args else None)
            result = self._record(operator, name, args, kwargs)
            if operator._schema.is_mutable and isinstance(target, torch.Tensor):
                self._write_back(target)
            return result

    def _write_back(self, target: Any) -> None:
        """Carries a write through a view as another type on to the tensor that it is a view of."""
        if retyped := self._binding_of(target).memory.retyped:
            view, base = retyped
            with self:
                bits = view.view(base.dtype).clone()
            self._write(base, bits)
            self._write_back(base)

    def _record(self, operator: Any, name: str, args: Any, kwargs: Any) -> Any:
        if torch.Tag.data_dependent_output in operator.tags:
            for tensor in tensors_in(args):
                self.values_of(tensor)
        if name in LOWERINGS and not operator._schema.is_mutable:
            return self._lower(operator, name, args, kwargs)
        if not _returns_tensors(operator) and not operator._schema.is_mutable:
            return operator(*args, **kwargs)
        if torch.Tag.dynamic_output_shape in operator.tags and name != "masked_select":
            raise NeedsValues
        is_repeated = operator in self._within[:-1]
        result = NotImplemented if is_repeated else self._decompose(operator, name, args, kwargs)
        if result is not NotImplemented:
            return result
        if name == "histc" or not any(holds_floats(t.dtype) for t in tensors_in(args)):
            raise NeedsValues
        raise Error(
            f"no primitive computes {operator}; write it with other operators, or make its result"
            " an input"
        )

    def _binding_of(self, tensor: Any) -> Binding:
        if tensor not in self._bindings:
            data = tensor.constant if isinstance(tensor, FakeTensor) else tensor
            if data is None:
                raise Error("it reads a tensor that no traced step has made")
            self.bind(tensor, self.builder.leaf("table", name_of(data.dtype), data.shape, data))
        return self._bindings[tensor]

    def _lower(self, operator: Any, name: str, args: Any, kwargs: Any) -> Any:
        if name == "index" and any(i.dtype == torch.bool for i in tensors_in(args[1])):
            raise NeedsValues
        result = operator(*args, **kwargs)
        tensors = tensors_in(result)
        first = tensors[0]
        call = Call(self.builder, tuple(first.shape), first.dtype, len(self._within) == 1)
        self.builder.compute = compute_type(first.dtype)
        name_of(first.dtype)
        if is_view(name, args):
            view = functools.partial(LOWERINGS[name], call)
            dtype, rest = args[0].dtype, args[1:]
            self._bind_view(first, args[0], lambda node: view(Value(node, dtype), *rest, **kwargs))
            return result
        options = {key: self._as_values(value) for key, value in kwargs.items()}
        nodes = LOWERINGS[name](call, *self._as_values(args), **options)
        for tensor, node in zip(
            tensors, [nodes] if isinstance(nodes, Node) else nodes, strict=False
        ):
            self.bind(tensor, node.expand(tensor.shape))
        if name in VIEWS:
            self._binding_of(result).memory.retyped = result, args[0]
        return result

    def _as_values(self, argument: Any) -> Any:
        if isinstance(argument, torch.Tensor):
            return Value(self.read(argument), argument.dtype)
        if isinstance(argument, list | tuple):
            return list(map(self._as_values, argument))
        return argument

    def _bind_view(self, tensor: Any, base: Any, step: Callable[[Node], Any]) -> None:
        self._bindings[tensor] = self._binding_of(base).then(step)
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
            self._bindings[result] = binding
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


@functools.cache
def _returns_tensors(operator: Any) -> bool:
    return any("Tensor" in str(result.type) for result in operator._schema.returns)


class FunctionDecomposer(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self._recorder = recorder

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(function, "__name__", "")
        result = NotImplemented
        # These read memory without calling an operator.
        takes_a_list = (
            name in ("tensor", "as_tensor") and args and isinstance(args[0], list | tuple)
        )
        if takes_a_list or name in ("tolist", "numpy", "__array__"):
            args = (self._values_for(function, name, args[0]), *args[1:])
        elif name in decompositions.FUNCTIONS:
            with self._recorder.within(function, name):
                result = decompositions.FUNCTIONS[name](*args, **(kwargs or {}))
        return function(*args, **(kwargs or {})) if result is NotImplemented else result

    def _values_for(self, function: Any, name: str, data: Any) -> Any:
        if isinstance(data, list | tuple):
            return [self._values_for(function, name, item) for item in data]
        if not isinstance(data, torch.Tensor):
            return data
        with self._recorder.within(function, name.strip("_")), _disable_current_modes():
            if name in ("numpy", "__array__") and holds_floats(data.dtype):
                raise Error("NumPy's arithmetic cannot be traced; write it in PyTorch")
            values = self._recorder.values_of(data)
            return values if name == "tolist" or values is data else values.to(data.dtype)
