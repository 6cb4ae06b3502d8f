"""Runs the model under test once, and records what each of its modules got and gave."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch

from .calls import ARGUMENTS, BUFFERS, RETURNED, Call, Frame
from .checkpoints import checkpointed, deep_layers
from .gradients import Timeline, run_backward, tapped
from .modules import (
    Convention,
    buffers_of,
    intercepted,
    is_compiled,
    modules_by_path,
)
from .store import Slot, Store
from .trees import Path, mapped, mapped_in_place, once_each


def _observable(model: Any) -> Iterator[Any]:
    """To watch inside a compiled module would change the code that is compiled."""
    yield model
    if not is_compiled(model):
        for child in model.children():
            yield from _observable(child)


class _Recorder:
    def __init__(
        self, paths: Mapping[Any, str], namesakes: Mapping[str, Any], store: Store
    ) -> None:
        self.store = store
        self.timeline = Timeline()
        self.calls: list[Call] = []
        self._paths = paths
        self._namesakes = namesakes
        self._compiled = set(filter(is_compiled, paths))
        self._counts: Counter[str] = Counter()
        self.current: Call | None = None

    def _snapshot(self, frame: Frame) -> tuple[Frame, dict[int, Slot | None]]:
        """Also gives each tensor's slot, by its id."""
        slots: dict[int, Slot | None] = {}

        def record(_: Path, tensor: Any) -> Slot | None:
            return slots.setdefault(id(tensor), self.store.slot_for(tensor))

        return mapped(frame, once_each(record)), slots

    def _turn_to(self, call: Call | None) -> None:
        self.current = call
        self.timeline.turn_to(call)

    def observe(self, module: Any, proceed: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        if self.calls and self.current is None:
            # A checkpoint repeats a part of the forward pass during the backward one.
            return proceed(*args, **kwargs)
        path, parent = self._paths[module], self.current
        self._counts[path] += 1
        convention = Convention.of(self._namesakes[path], len(args))
        call = Call(path, self._counts[path], module, parent, convention, module in self._compiled)
        siblings = parent.children if parent else self.calls
        arguments = convention.named(args, kwargs)
        call.before, slots = self._snapshot({ARGUMENTS: arguments, BUFFERS: buffers_of(module)})
        # By the id of what the module gets: that, and the caller's own tensor.
        lent: dict[int, tuple[Any, Any]] = {}

        def lend(_: Path, tensor: Any) -> Any:
            alias = tapped(tensor, slots[id(tensor)], parent)
            if alias is not tensor:
                lent[id(alias)] = alias, tensor
            return alias

        self._turn_to(call)
        try:
            mapped_in_place(arguments, once_each(lend))
            returned = convention.call(proceed, arguments)
        finally:
            self._turn_to(parent)
        siblings.append(call)
        return self._hand_back(call, arguments, returned, lent)

    def _hand_back(
        self, call: Call, arguments: Any, returned: Any, lent: Mapping[int, tuple[Any, Any]]
    ) -> Any:
        frame = {ARGUMENTS: arguments, RETURNED: returned}
        call.after, slots = self._snapshot(frame | {BUFFERS: buffers_of(call.module)})
        leaving = once_each(lambda _, tensor: tapped(tensor, slots[id(tensor)], call))
        # The memory is the same, so this only tells autograd of the write.
        written = once_each(lambda path, alias: lent[id(alias)][1].copy_(leaving(path, alias)))

        def hand_back(path: Path, tensor: Any) -> Any:
            if id(tensor) in lent and tensor._version > 0:
                return written(path, tensor)
            if id(tensor) in lent and path[0] == ARGUMENTS:
                return lent[id(tensor)][1]
            return leaving(path, tensor)

        return mapped_in_place(frame, hand_back)[RETURNED]


@contextlib.contextmanager
def _without_cached_casts() -> Iterator[None]:
    """Autocast would share one cast of a weight, and its gradient, between the weight's uses."""
    was_enabled = torch.is_autocast_cache_enabled()
    torch.set_autocast_cache_enabled(False)
    try:
        yield
    finally:
        torch.set_autocast_cache_enabled(was_enabled)


def _own_copy(path: Path, tensor: Any, backward: bool) -> Any:
    """A gradient for a mask would turn attention away from its usual kernel."""
    is_data = tensor.is_floating_point() and len(path) == 2 and "mask" not in str(path[1])
    needs_gradient = backward and (is_data or tensor.requires_grad)
    return tensor.detach().clone().requires_grad_(needs_gradient).clone()


def record(
    model: Any, namesakes: Mapping[str, Any], store: Store, args: Any, kwargs: Any, seed: int
) -> Call:
    """A module that has no namesake in the reference counts as its parent's own code.

    It runs backward too if autograd is on.
    """
    backward = torch.is_grad_enabled()
    observable = set(_observable(model))
    shared: dict[Any, str] = {}
    for path, module in modules_by_path(model).items():
        if path in namesakes:
            shared.setdefault(module, path)
    paths = {module: path for module, path in shared.items() if module in observable}
    layers = [layer for module in filter(is_compiled, observable) for layer in deep_layers(module)]
    compiled_layers = {layer: path for layer, path in shared.items() if layer in layers}
    recorder = _Recorder(paths, namesakes, store)
    buffers = list(model.buffers())
    values = [buffer.clone() for buffer in buffers]
    with contextlib.ExitStack() as scopes:
        scopes.enter_context(_without_cached_casts())
        scopes.enter_context(intercepted(model, paths, recorder.observe))
        scopes.enter_context(checkpointed(compiled_layers, store, lambda: recorder.current))
        for buffer, earlier in zip(buffers, values, strict=True):
            scopes.callback(_restore, buffer, earlier)
        args, kwargs = mapped(
            (args, kwargs), once_each(lambda path, tensor: _own_copy(path, tensor, backward))
        )
        returned = model(*args, **kwargs)
        if backward:
            run_backward(returned, recorder.timeline, store, seed)
    return recorder.calls[0]


def _restore(buffer: Any, earlier: Any) -> None:
    if not torch.equal(buffer, earlier):
        buffer.data.copy_(earlier)
