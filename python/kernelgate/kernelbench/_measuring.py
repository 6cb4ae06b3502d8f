"""What a problem costs to judge, found by running it on tensors that have no data."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch.utils.flop_counter import flop_registry

_OPERATIONS_PER_ELEMENT = 256
# To trace and schedule a step takes about as long as to evaluate so many elements.
_ELEMENTS_PER_STEP = 8192
# A norm over fewer values keeps little of its input, and magnifies the errors in it.
_FEWEST_TO_NORMALISE = 8
# About how many nodes of full size an operator has in a graph.
_NODES_OF_A_STEP, _NODES_OF_A_NORM, _NODES_OF_WINDOWS = 2, 8, 4
_RECURRENCES = (torch.lstm, torch.gru, torch.rnn_tanh, torch.rnn_relu)
# How many statistics each norm takes of its input, from the arguments of its function.
_STATISTICS: dict[str, Callable[..., Any]] = {
    "batch_norm": lambda x, *_, **__: x.shape[1],
    "instance_norm": lambda x, *_, **__: x.shape[0] * x.shape[1],
    "group_norm": lambda x, num_groups, *_, **__: x.shape[0] * num_groups,
    "layer_norm": lambda x, normalized_shape, *_, **__: x.numel() // math.prod(normalized_shape),
}


@dataclass
class Measures:
    # The inputs, outputs and weights, and the operations of products, all counted in elements.
    elements: float = 0
    # An estimate of the elements in all the nodes of the graph.
    graph: float = 0
    # The axes of one element in the steps' results, and the values that the norms are short of.
    thinness: int = 0
    # Whether it has weights and a recurrence or several kinds of step, as above level 1.
    is_network: bool = False
    # Whether its batch is the rows of a matrix.
    takes_a_matrix: bool = False


def _tensors(tree: Any) -> list[Any]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def _elements(tree: Any) -> int:
    return sum(tensor.numel() for tensor in _tensors(tree))


def _unfolded(name: str, args: Any, result: Any) -> int:
    """The elements of the windows of a convolution or a pooling, and of a weight's copies."""
    if name == "convolution":
        x, weight = args[:2]
        columns = x.shape[1] * math.prod(weight.shape[2:]) * math.prod(result.shape[2:])
        return int(x.shape[0] * (_NODES_OF_WINDOWS * columns + 2 * weight.numel()))
    return int(_NODES_OF_WINDOWS * args[0].numel()) if "pool" in name else 0


class _Operators(TorchDispatchMode):  # type: ignore[misc]
    """Counts the operations, and the elements of the results."""

    def __init__(self) -> None:
        super().__init__()
        self.operations = 0
        self.graph = 0

    def __torch_dispatch__(self, operator: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name = operator.overloadpacket.__name__
        if name == "_local_scalar_dense" and args[0].is_meta:
            return 0
        is_in_place = name.endswith("_") and torch.Tag.inplace_view not in operator.tags
        is_filled = is_in_place and len(_tensors(args)) == 1
        result = args[0] if is_filled else operator(*args, **kwargs)
        if formula := flop_registry.get(operator.overloadpacket):
            self.operations += formula(*args, **kwargs, out_val=result)
        nodes = 1 if operator.is_view else _NODES_OF_A_NORM if "norm" in name else _NODES_OF_A_STEP
        self.graph += _ELEMENTS_PER_STEP + nodes * _elements(result) + _unfolded(name, args, result)
        return result


class _Steps(TorchFunctionMode):  # type: ignore[misc]
    """Watches the functions that the model itself calls, and cuts the slowest ones short."""

    def __init__(self, operators: _Operators) -> None:
        super().__init__()
        self._operators = operators
        self.kinds: set[str] = set()
        self.has_recurred = False
        self.thinness = 0

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name = getattr(function, "__name__", "")
        if function in _RECURRENCES and isinstance(args[3], bool):
            result = self._recurrence(function, *args)
        elif function is torch.nn.functional.batch_norm:
            result = self._batch_norm(*args, **kwargs)
        else:
            result = function(*args, **kwargs)
        if name in _STATISTICS and args:
            values = args[0].numel() // _STATISTICS[name](*args, **kwargs)
            self.thinness += max(_FEWEST_TO_NORMALISE - values, 0)
        results = [tensor for tensor in _tensors(result) if tensor.is_floating_point()]
        self.kinds.update([name] if results else [])
        self.thinness += sum(size <= 1 for tensor in results for size in tensor.shape)
        return result

    def _recurrence(self, function: Any, x: Any, *others: Any) -> Any:
        """One step in time stands for all."""
        self.has_recurred = True
        axis = int(others[-1])
        length, counted = x.shape[axis], self._operators
        operations, graph = counted.operations, counted.graph
        y, *state = function(x.narrow(axis, 0, 1), *others)
        counted.operations += (counted.operations - operations) * (length - 1)
        counted.graph += (counted.graph - graph) * (length - 1)
        return y.new_empty(*x.shape[:2], y.shape[2]), *state

    def _batch_norm(self, input: Any, *args: Any, **kwargs: Any) -> Any:
        if any(tensor.numel() != input.shape[1] for tensor in _tensors([args, kwargs])):
            raise ValueError("a batch norm has other channels than its input")
        self._operators.graph += _NODES_OF_A_NORM * input.numel()
        return torch.empty_like(input)


def measure(problem: dict[str, Any]) -> Measures:
    with torch.device("meta"), torch.no_grad(), warnings.catch_warnings(action="ignore"):
        with _Operators():
            model = problem["Model"](*problem["get_init_inputs"]())
            inputs = problem["get_inputs"]()
        with _Operators() as operators, _Steps(operators) as steps:
            outputs = model(*inputs)
    weights = list(model.parameters())
    return Measures(
        _elements([inputs, outputs, weights]) + operators.operations / _OPERATIONS_PER_ELEMENT,
        operators.graph,
        steps.thinness,
        is_network=bool(weights) and (len(steps.kinds) > 1 or steps.has_recurred),
        takes_a_matrix=all(tensor.dim() <= 2 for tensor in _tensors(inputs)),
    )
