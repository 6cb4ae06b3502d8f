"""Runs a module's own code, with its children's results as given."""

import contextlib
import copy
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch

from .calls import ARGUMENTS, BUFFERS, RETURNED, Call, Frame
from .checkpoints import follow_with
from .modules import Convention, buffers_of, device_of, intercepted, modules_by_path, substituted
from .plans import Plan, Turn
from .store import Slot
from .trees import Path, mapped, nodes_of

# Gives the tensor for a slot, which is at this path in a frame of this plan.
Load = Callable[[Plan, Path, Slot], Any]
# Gives the plan of a call whose results are to be given, or None to let the call run.
FindChild = Callable[[Turn, Convention, dict[str, Any]], Plan | None]


def _given_results(child: Plan, arguments: dict[str, Any], load: Load) -> Any:
    """Does to the arguments what the child would, and returns its results."""
    live = nodes_of({ARGUMENTS: arguments})
    written: dict[Slot, Any] = {}

    def tensor_for(path: Path, slot: Slot) -> Any:
        if path in child.kept:
            return live[path]
        if path in child.overwritten and slot not in written:
            written[slot] = live[path].copy_(load(child, path, slot))
        return written[slot] if slot in written else load(child, path, slot)

    def target_for(path: Path, node: Any) -> Any:
        is_callers = path and type(live.get(path)) is type(node)
        return live[path] if is_callers else copy.copy(node)

    frame = {key: child.after[key] for key in (ARGUMENTS, RETURNED)}
    return mapped(frame, tensor_for, target_for)[RETURNED]


def _show_to_hooks(module: Any, args: Any, kwargs: Any, returned: Any) -> None:
    """A hook may collect results for the parent. What it changes in them is there already."""
    for key, hook in module._forward_hooks.items():
        keywords = [kwargs] if key in module._forward_hooks_with_kwargs else []
        hook(module, args, *keywords, mapped(returned, lambda _, tensor: tensor.clone()))


class Runner:
    def __init__(self) -> None:
        self._handlers: list[Callable[..., Any]] = []
        # Each module's call, as it was before it was intercepted.
        self._calls: dict[Any, Callable[..., Any]] = {}

    @contextlib.contextmanager
    def intercepting(self, model: Any, modules: Iterable[Any]) -> Iterator[None]:
        """Inside this, any of those modules of the model can be run, or have its results given."""
        with intercepted(model, modules, lambda *call: self._handlers[-1](*call)) as self._calls:
            yield

    def run(self, plan: Plan, load: Load, find_child: FindChild, weights: dict[int, Any]) -> Frame:
        """Returns the frame after the call. `weights` replace parameters, by their ids."""
        turns: Counter[Any] = Counter()

        def handle(module: Any, proceed: Callable[..., Any], args: Any, kwargs: Any) -> Any:
            convention = Convention.of(module, len(args))
            arguments = convention.named(args, kwargs)
            turns[module] += 1
            child = find_child((module, turns[module]), convention, arguments)
            if child is None:
                return proceed(*args, **kwargs)
            returned = _given_results(child, arguments, load)
            _show_to_hooks(module, args, kwargs, returned)
            return returned

        frame: Frame = mapped(plan.before, lambda path, slot: load(plan, path, slot))
        own = buffers_of(plan.module)
        buffers = {id(own[name]): tensor for name, tensor in frame[BUFFERS].items()}
        self._handlers.append(handle)
        try:
            with substituted(plan.module, weights | buffers):
                returned = plan.convention.call(self._calls[plan.module], frame[ARGUMENTS])
                return frame | {RETURNED: returned, BUFFERS: buffers_of(plan.module)}
        finally:
            self._handlers.pop()


class Reference(Runner):
    """The plain model."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        self.modules = modules_by_path(model)
        self.device = device_of(model)
        # By the path of a layer, the module that stands for its checkpoint.
        self._checkpoints: dict[str, Any] = {}

    @contextlib.contextmanager
    def opened(self, root: Call, stand_ins: dict[int, Any]) -> Iterator[None]:
        """`run` works inside this, for the calls in `root`."""
        self._checkpoints = {
            call.path: torch.nn.Identity() for call in root.descendants() if call.is_checkpoint
        }
        with (
            torch.compiler.set_stance("force_eager"),
            substituted(self.model, stand_ins),
            self.intercepting(self.model, [*self.modules.values(), *self._checkpoints.values()]),
        ):
            for path, checkpoint in self._checkpoints.items():
                follow_with(self.modules[path], checkpoint)
            yield

    def namesake_of(self, call: Call) -> Any:
        return (self._checkpoints if call.is_checkpoint else self.modules)[call.path]
