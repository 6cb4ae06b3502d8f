"""Records each call's gradients in one backward pass, and changes no parameter's own."""

import bisect
import functools
from collections.abc import Sequence
from typing import Any

import torch

from .._core import Error
from .calls import Call
from .store import Slot, Store
from .trees import leaves_of


class _Tap(torch.autograd.Function):  # type: ignore[misc]
    """The identity, with a node of its own. Its result shares memory, but is not a view, so a
    module may overwrite it."""

    @staticmethod
    def forward(node: Any, tensor: Any, slot: Slot, source: Call | None) -> Any:
        node.slot, node.source = slot, source
        node.set_materialize_grads(False)
        return tensor.data

    @staticmethod
    def backward(node: Any, gradient: Any) -> tuple[Any, None, None]:
        if gradient is not None:
            node.slot.gradient = node.slot.values.store.put(gradient.to_dense())
        return gradient, None, None


def tapped(tensor: Any, slot: Slot | None, source: Call | None) -> Any:
    """The tensor as it leaves the code of `source`. Its gradient will be put in the slot."""
    is_tracked = slot is not None and tensor.requires_grad and torch.is_grad_enabled()
    return _Tap.apply(tensor, slot, source) if is_tracked else tensor


class Timeline:
    """Whose own code made each of autograd's nodes, which it numbers in order."""

    def __init__(self) -> None:
        self._starts: list[int] = []
        self._calls: list[Call | None] = []
        # This uses up the number 0, which a node may take in order to run last.
        torch.ones((), device="cpu", requires_grad=True).clone()

    def turn_to(self, call: Call | None) -> None:
        self._starts.append(torch.autograd._get_sequence_nr())
        self._calls.append(call)

    def maker_of(self, node: Any) -> Call | None:
        turn = bisect.bisect_right(self._starts, node._sequence_nr())
        return self._calls[turn - 1] if turn > 0 else None


def _entangle(first: Call, second: Call) -> None:
    for call in set(first.lineage()) ^ set(second.lineage()):
        call.is_entangled = True


def _capture(
    store: Store, call: Call, parameters: dict[int, Any], gradients: Sequence[Any], _: Any
) -> tuple[Any, ...]:
    """A hook on a node. `parameters` has those among its operands, by position."""
    passed_on = list(gradients)
    for position, parameter in parameters.items():
        if (gradient := gradients[position]) is None:
            continue
        for hook in (parameter._backward_hooks or {}).values():
            gradient = changed if (changed := hook(gradient)) is not None else gradient
        call.gradients.setdefault(id(parameter), []).append(store.put(gradient.to_dense()))
        if not parameter._backward_hooks:
            passed_on[position] = None
    return tuple(passed_on)


def _watch_parameters(roots: Sequence[Any], timeline: Timeline, store: Store) -> list[Any]:
    """Hooks each node that reads a leaf of the graph, and returns those leaves."""
    leaves: dict[int, Any] = {}
    makers = dict.fromkeys(root.grad_fn for root in roots)
    pending = list(makers)
    while pending:
        node = pending.pop()
        if node.name() == "CheckpointFunctionBackward":
            raise Error("backward needs checkpoints with use_reentrant=False")
        call = node.source if _is_tap(node) else makers[node]
        read = {}
        for position, (operand, _) in enumerate(node.next_functions):
            if hasattr(operand, "variable"):
                leaves[id(operand.variable)] = read[position] = operand.variable
            elif operand is not None:
                if operand not in makers:
                    # One that is older than the run counts as its first reader's.
                    makers[operand] = timeline.maker_of(operand) or call
                    pending.append(operand)
                if call is not None and (maker := makers[operand]) is not None:
                    _entangle(call, maker)
        if read and call is not None:
            node.register_hook(functools.partial(_capture, store, call, read))
    return list(leaves.values())


def _is_tap(node: Any) -> bool:
    return isinstance(node, _Tap._backward_cls)


def run_backward(returned: Any, timeline: Timeline, store: Store, seed: int) -> None:
    """Starts from the loss if the first result is one, and else from random gradients."""
    results = [
        tensor
        for path, tensor in leaves_of(returned).items()
        if tensor.requires_grad and len(path) <= 2  # A cache's tensors lie deeper.
    ]
    if not results:
        raise Error("backward is asked for, but nothing that the model returns has a gradient")
    generator = torch.Generator().manual_seed(seed)
    if results[0].dim() == 0:
        results, upstream = results[:1], [torch.ones_like(results[0])]
    else:
        upstream = [torch.randn(y.shape, generator=generator, device="cpu").to(y) for y in results]
    leaves = _watch_parameters(results, timeline, store)
    torch.autograd.grad(results, leaves, upstream, allow_unused=True)
