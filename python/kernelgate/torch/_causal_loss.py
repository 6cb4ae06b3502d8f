"""The loss of a causal language model of transformers, with our cross_entropy inside it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from . import _functions
from ._eligibility import is_eager, is_worth_a_kernel


def _cross_entropy(input: Tensor, target: Tensor, **options: Any) -> Tensor:
    given = {name: value for name, value in options.items() if value is not None}
    if (
        is_worth_a_kernel(input)
        and input.dtype == torch.float32
        and target.dtype == torch.int64
        and (input.dim(), target.shape) == (2, input.shape[:1])
        and given.keys() <= {"ignore_index", "reduction", "label_smoothing"}
    ):
        return _functions.cross_entropy(input, target, **given)
    return nn.functional.cross_entropy(input, target, **options)


class _OurCrossEntropy(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        func = _cross_entropy if func is nn.functional.cross_entropy else func
        return func(*args, **kwargs or {})


@dataclass(frozen=True)
class _Loss:
    """The original still shifts the labels and scales the loss, however its version does that."""

    original: Callable[..., Tensor]

    def __call__(self, *arguments: Any, **keywords: Any) -> Tensor:
        if not is_eager():
            return self.original(*arguments, **keywords)
        with _OurCrossEntropy():
            return self.original(*arguments, **keywords)


def has_causal_loss(module: nn.Module) -> bool:
    """Without a `loss_type`, a model has no loss, and reading `loss_function` logs a warning."""
    return (
        isinstance(getattr(type(module), "loss_function", None), property)
        and type(module).loss_function.fset is not None
        and getattr(module, "loss_type", None) is not None
        and getattr(module.loss_function, "__name__", None) == "ForCausalLMLoss"
    )


def swap_loss(module: nn.Module) -> None:
    module.loss_function = _Loss(module.loss_function)
