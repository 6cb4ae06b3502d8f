"""Sees inside a compiled stack of layers, which is too deep to be judged whole.

A *checkpoint* is a copy of a layer's result that the compiler cannot look through. The stack is
compiled once more with those. To the planner each is a child that both models call.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch

from .calls import ARGUMENTS, BUFFERS, RETURNED, Call
from .modules import Convention, device_of, preserved, substituted
from .store import Slot, Store
from .trees import leaves_of, mapped, once_each

# The sampled limit is tight for so many layers in a row, in any type.
_MOST_LAYERS_AT_ONCE = 4
_CONVENTION = Convention(("input",))

# It gets each tensor, the number of its layer, and whether the tensor is a gradient.
_listeners: list[Callable[[Any, int, bool], None]] = []


@torch.library.custom_op(  # type: ignore[untyped-decorator]
    "kernelgate_model::checkpoint",
    mutates_args=(),
    schema="(Tensor tensor, int layer, bool is_gradient) -> Tensor",
    tags=(torch.Tag.cudagraph_unsafe,),
)
def _checkpoint(tensor: Any, layer: int, is_gradient: bool) -> Any:
    _listeners[-1](tensor, layer, is_gradient)
    return tensor.clone()


_checkpoint.register_fake(lambda tensor, *_: torch.empty_like(tensor))
_checkpoint.register_autograd(
    lambda node, gradient: (_checkpoint(gradient, node.layer, True), None, None),
    setup_context=lambda ctx, inputs, output: setattr(ctx, "layer", inputs[1]),
)


def deep_layers(module: Any) -> list[Any]:
    """The members of the outermost long lists of layers in it."""
    members = list(module.children())
    is_list = isinstance(module, torch.nn.ModuleList | torch.nn.Sequential)
    layers = [member for member in members if is_list and member._modules]
    if len(layers) > _MOST_LAYERS_AT_ONCE:
        return layers
    return [layer for member in members for layer in deep_layers(member)]


def follow_with(layer: Any, copy: Callable[[Any], Any]) -> None:
    """Passes its first result through `copy`. The compiler notices a new forward, but no hook."""
    forward = layer.forward

    @functools.wraps(forward)
    def followed(*args: Any, **kwargs: Any) -> Any:
        returned = forward(*args, **kwargs)
        if type(returned) is tuple and isinstance(returned[0], torch.Tensor):
            return (copy(returned[0]), *returned[1:])
        return copy(returned) if isinstance(returned, torch.Tensor) else returned

    vars(layer)["forward"] = followed


def _copy_after(number: int) -> Callable[[Any], Any]:
    return lambda tensor: _checkpoint(tensor, number, False)


@contextlib.contextmanager
def checkpointed(
    layers: Mapping[Any, str], store: Store, current_call: Callable[[], Call | None]
) -> Iterator[None]:
    """Makes each checkpoint that runs a child of the current call. `layers` has the paths."""
    paths = list(layers.values())
    passed: list[list[Call]] = [[] for _ in paths]

    def listen(tensor: Any, number: int, is_gradient: bool) -> None:
        values = store.put(tensor)
        if is_gradient:
            call = passed[number].pop()
            for slot in (call.before[ARGUMENTS]["input"], call.after[RETURNED]):
                slot.requires_grad, slot.gradient = True, values
        elif parent := current_call():
            call = Call(paths[number], len(passed[number]) + 1, None, parent, _CONVENTION, False)
            call.before = {ARGUMENTS: {"input": Slot(values)}, BUFFERS: {}}
            call.after = call.before | {RETURNED: Slot(values)}
            parent.children.append(call)
            passed[number].append(call)

    with contextlib.ExitStack() as scopes:
        for number, layer in enumerate(layers):
            scopes.enter_context(preserved(layer))
            follow_with(layer, _copy_after(number))
        _listeners.append(listen)
        scopes.callback(_listeners.pop)
        yield


def _results_of(module: Any, call: Call) -> dict[Any, Any]:
    def load(_: object, slot: Slot) -> Any:
        return slot.values.load().to(device_of(module)).requires_grad_(slot.requires_grad).clone()

    arguments = mapped(call.before[ARGUMENTS], once_each(load))
    with substituted(module, {id(buffer): buffer.clone() for buffer in module.buffers()}):
        returned = call.convention.call(module, arguments)
    return {path: tensor.detach().cpu() for path, tensor in leaves_of(returned).items()}


def results_that_moved(call: Call, plain: Any) -> Sequence[Any]:
    """The paths of those in which the model, as it was compiled at first, is not like the recorded
    one. It may be a few times as far from that as the reference is, whose roundings differ too."""
    few_times, few_elements = 4, 256
    as_it_was = _results_of(call.module, call)
    with torch.compiler.set_stance("force_eager"), torch.no_grad():
        eager = _results_of(plain, call)
    slots = {path: slot for path, slot in leaves_of(call.after[RETURNED]).items() if slot.is_float}
    epsilon = max((torch.finfo(slot.values.dtype).eps for slot in slots.values()), default=0)
    moved = []
    for path, slot in slots.items():
        if path not in eager or slot.values.is_equal_to(as_it_was[path]):
            continue
        recorded = slot.values.load().double()
        # On a few elements the reference may agree by chance.
        least = epsilon * (few_times if recorded.numel() < few_elements else 1) * recorded.norm()
        usual = (recorded - eager[path]).norm() + least
        if not (recorded - as_it_was[path]).norm() <= few_times * usual:
            moved.append((RETURNED, *path))
    return moved
