"""Records the ATen operations of a forward, as an expression that can be compared with another.

The forward gets small tensors of which it may read only the type, so it cannot branch on their
shapes or values. In place of its module it gets a view, which notes each attribute that is read.
The module is not changed, and neither its hooks nor its children with state are called.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, NoReturn

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from ._attributes import Assumption, Kind, Path, assumption_about

_OPERATIONS = {"_to_copy", "add", "div", "gelu", "mean", "mul", "pow", "rsqrt", "silu", "sqrt"}
_WIDTH = 8


class Mismatch(BaseException):
    """Says why a module is left alone. It is no Exception, which a forward might catch."""


class Mode(NamedTuple):
    input_type: torch.dtype
    # The type of the module's weights, and of its projections' results.
    weight_type: torch.dtype
    autocast: bool
    gradients: bool


class Step(NamedTuple):
    operation: str
    # Steps, the names of tensors, and constants. They are a frozenset if their order is immaterial.
    operands: tuple[Hashable, ...] | frozenset[Hashable]
    options: tuple[Hashable, ...] = ()


@dataclass
class Recording:
    """Two are equal if they compute the same, including any step that the result does not use."""

    result: Hashable = None
    steps: set[Step] = field(default_factory=set)
    # The projections that were called, in order.
    calls: list[str] = field(default_factory=list)
    assumptions: dict[Path, Assumption] = field(default_factory=dict, compare=False)


class _Recorder(TorchDispatchMode):
    def __init__(self, module: nn.Module, mode: Mode) -> None:
        super().__init__()
        self.recording = Recording()
        self.expressions: dict[Tensor, Hashable] = {}

        def ones(dtype: torch.dtype, *rows: int) -> Tensor:
            return torch.ones(*rows, _WIDTH, dtype=dtype, device="cpu", requires_grad=True)

        self.input = self.named(ones(mode.input_type, 2, 3), "the input")
        self.weights = {
            name: self.named(ones(mode.weight_type), name) for name in module._parameters
        }
        self.projected = {name: ones(mode.weight_type, 2, 3) for name in module._modules}

    def named(self, tensor: Tensor, expression: Hashable) -> Tensor:
        self.expressions[tensor] = expression
        if isinstance(expression, Step):
            self.recording.steps.add(expression)
        return tensor

    def expression(self, value: Any) -> Hashable:
        if isinstance(value, Tensor):
            return self.expressions.get(value, "another tensor")
        return tuple(map(self.expression, value)) if isinstance(value, list | tuple) else value

    def project(self, name: str, x: Tensor) -> Tensor:
        self.recording.calls.append(name)
        return self.named(self.projected[name], Step(f"self.{name}", (self.expression(x),)))

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Tensor:
        name = op.overloadpacket.__name__
        # Autograd detaches what it saves. The result has no expression, so no formula can use it.
        if name == "detach":
            return op(*args)
        if op.namespace != "aten" or name not in _OPERATIONS:
            raise Mismatch(f"its forward uses {name}")
        operands = tuple(map(self.expression, args))
        options = tuple(sorted((kwargs or {}).items()))
        if name == "_to_copy":
            options = (kwargs.get("dtype"), kwargs.get("memory_format"))
        if name == "pow" and operands[1] == 2:
            name, operands = "mul", operands[:1]
        commutes = name in ("add", "mul") and not options
        step = Step(name, frozenset(operands) if commutes else operands, options)
        return self.named(op(*args, **kwargs or {}), step)


class _TensorsOnly(TorchFunctionMode):
    """Refuses what the recorder cannot see: reading or moving a tensor, and evading autograd."""

    def __init__(self, mode: Mode) -> None:
        super().__init__()
        self.gradients = mode.gradients

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if torch.is_grad_enabled() != self.gradients:
            raise Mismatch("its forward has a gradient of its own")
        given = (*args, *(kwargs or {}).values())
        if func is Tensor.cpu or (
            func is Tensor.to
            and any(isinstance(value, str | int | torch.device) for value in given)
        ):
            raise Mismatch("its forward moves a tensor")
        result = func(*args, **kwargs or {})
        if not isinstance(result, Tensor | torch.dtype):
            name = func.__self__.__name__ if func.__name__ == "__get__" else func.__name__
            raise Mismatch(f"its forward uses {name}")
        return result


def _view(owner: Any, path: Path, recorder: _Recorder) -> Any:
    class View:
        def __getattribute__(self, name: str) -> Any:
            if name == "__class__":
                return type(owner)
            if name == "training":
                raise Mismatch("its forward depends on training")
            with torch._C.DisableTorchFunction():
                kind, value = assumption_about(owner, name)
            recorder.recording.assumptions[*path, name] = kind, value
            match kind:
                case Kind.MISSING:
                    raise AttributeError(name)
                case Kind.CONSTANT:
                    return value
                case Kind.METHOD:
                    return partial(value, self)
                case Kind.VECTOR if not path and name in recorder.weights:
                    return recorder.weights[name]
                case Kind.PROJECTION if not path:
                    return partial(recorder.project, name)
                case Kind.ACTIVATION | Kind.CONFIG:
                    return _view(getattr(owner, name), (*path, name), recorder)
                case Kind.HOOKED:
                    raise Mismatch(f"its {name} has a hook, or a replaced forward")
            raise Mismatch(f"its forward reads {name}")

        def __setattr__(self, name: str, value: object) -> NoReturn:
            raise Mismatch(f"its forward sets {name}")

        def __call__(self, x: Tensor) -> Any:
            return type(owner).forward(self, x)

    return View()


@contextmanager
def _autocast(enabled: bool) -> Iterator[None]:
    """CUDA's flag is set too, since torch.is_autocast_enabled() reads that one."""
    was_enabled = torch.is_autocast_enabled("cuda")
    torch.set_autocast_enabled("cuda", enabled)
    try:
        with torch.autocast("cpu", torch.bfloat16, enabled):
            yield
    finally:
        torch.set_autocast_enabled("cuda", was_enabled)


def record(forward: Callable[[Any, Tensor], Tensor], module: nn.Module, mode: Mode) -> Recording:
    with (
        torch.inference_mode(False),
        torch.set_grad_enabled(mode.gradients),
        _autocast(mode.autocast),
    ):
        recorder = _Recorder(module, mode)
        try:
            with _TensorsOnly(mode), recorder:
                result = forward(_view(module, (), recorder), recorder.input)
        except Exception as error:
            raise Mismatch(f"its forward could not be recorded: {error!r}") from error
    recorder.recording.result = recorder.expression(result)
    return recorder.recording
