"""Registers each operator of the library as torch.ops.kernelgate.NAME."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _core
from .._call.frameworks import named
from .._call.library import input_tensors, run
from ._gradients import GRADIENTS, STATISTICS, Saved
from ._guards import UNSAFE_TO_CAPTURE, refuse_capture, refuse_forward_mode
from ._shapes import fake_outputs

# A compiled graph keeps one value of an attribute for good, so a generator's keys are a tensor.
_KEY = "key"

# The operators that may have scalars on the host, beside tensors on a GPU.
_WITH_HOST_SCALARS = {"lamb", "update_loss_scaling"}


class _Arguments:
    """An operator's arguments in PyTorch's order: tensors, optional ones last, then attributes."""

    def __init__(self, op: _core.Operator) -> None:
        self.op = op
        self.keys = [spec.name for spec in op.attributes if spec.is_key]
        self.attributes = [spec for spec in op.attributes if not spec.is_key]
        self.tensors = {
            spec.name: "Tensor[] {}" if spec.is_list else "Tensor {}"
            for spec in op.inputs
            if spec.is_list or not spec.is_optional
        }
        if self.keys:
            self.tensors[_KEY] = "Tensor {}"
        for spec in op.inputs:
            self.tensors.setdefault(spec.name, "Tensor? {}=None")
        self.defaults = dict.fromkeys(self.tensors) | {
            spec.name: spec.default for spec in self.attributes
        }

    def schema(self) -> str:
        parts = [form.format(name) for name, form in self.tensors.items()]
        parts += ["*"] if self.attributes else []
        for spec in self.attributes:
            default = "" if spec.default is None else f"={spec.default!r}"
            parts.append(f"{spec.type.__name__} {spec.name}{default}")
        results = ", ".join("Tensor[]" if spec.is_list else "Tensor" for spec in self.op.outputs)
        return f"({', '.join(parts)}) -> ({results})"

    def by_name(self, tensors: Sequence[Any], attributes: Mapping[str, Any]) -> dict[str, Any]:
        return self.defaults | dict(zip(self.tensors, tensors, strict=False)) | dict(attributes)


def dense(value: Any) -> Any:
    """A tensor, a list of them or None, as our kernels take it."""
    if isinstance(value, list):
        return list(map(dense, value))
    return None if value is None else named("torch").dense(value)


def _returned(outputs: Sequence[Any], main: Tensor) -> Any:
    """An operator cannot return None, so an empty tensor stands for an absent output."""
    results = tuple(main.new_empty(0) if output is None else output for output in outputs)
    return results if len(results) > 1 else results[0]


def _register_gradient(
    operator: Any, arguments: _Arguments, gradient: Callable[..., Mapping[str, Any]], kept: str
) -> None:
    output_names = [spec.name for spec in arguments.op.outputs]

    def save(ctx: Any, inputs: Any, output: Any, keyword_only_inputs: Any = None) -> None:
        values = arguments.by_name(inputs, {})
        values |= zip(output_names, output if len(output_names) > 1 else [output], strict=True)
        ctx.attributes = keyword_only_inputs or {}
        ctx.save_for_backward(*(values[name] for name in kept.split()))
        ctx.mark_non_differentiable(*(values[name] for name in output_names if name in STATISTICS))
        ctx.set_materialize_grads(False)

    def backward(ctx: Any, *upstream: Tensor | None) -> tuple[Tensor | None, ...]:
        saved = Saved(**dict(zip(kept.split(), ctx.saved_tensors, strict=True)))
        saved.attributes = ctx.attributes
        saved.needed = {
            name
            for name, needs in zip(arguments.tensors, ctx.needs_input_grad, strict=False)
            if needs
        }
        gradients = {} if all(grad is None for grad in upstream) else gradient(saved, *upstream)
        return tuple(
            gradients.get(name) if name in saved.needed else None for name in arguments.tensors
        )[: len(ctx.needs_input_grad)]

    operator.register_autograd(backward, setup_context=save)


def _register(op: _core.Operator) -> None:
    arguments = _Arguments(op)

    def compute(*tensors: Any, **attributes: Any) -> Any:
        given = arguments.by_name(list(map(dense, tensors)), attributes)
        if arguments.keys:
            if not given["is_test"] and 0 < given["p"] < 1:
                refuse_capture(op.name, "key")
            given |= zip(arguments.keys, given[_KEY].tolist(), strict=True)
        if op.name in _WITH_HOST_SCALARS and any(
            tensor.is_cpu for tensor in input_tensors(op, given)
        ):
            refuse_capture(op.name, "scalars")
        given = {name: value for name, value in given.items() if value is not None}
        return _returned(run(op, given), input_tensors(op, given)[0])

    def fake(*tensors: Any, **attributes: Any) -> Any:
        given = arguments.by_name(tensors, attributes)
        main, *others = input_tensors(op, given)
        # A call with any meta tensor comes here, and would return uninitialised memory.
        if not main.is_meta and any(tensor.is_meta for tensor in others):
            raise _core.Error(f"{op.name}: a tensor is on the meta device, and has no values")
        return _returned(fake_outputs(op, given, main), main)

    operator = torch.library.custom_op(
        f"kernelgate::{op.name}",
        compute,
        mutates_args=(),
        schema=arguments.schema(),
        tags=UNSAFE_TO_CAPTURE if arguments.keys or op.name in _WITH_HOST_SCALARS else (),
    )
    operator.register_fake(fake)
    refuse_forward_mode(op.name)
    if op.name in GRADIENTS:
        _register_gradient(operator, arguments, *GRADIENTS[op.name])


for _name in _core.library_operators():
    _register(_core.operator(_name))

ops = torch.ops.kernelgate
