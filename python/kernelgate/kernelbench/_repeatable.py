"""Makes a model's result depend on its inputs alone.

The benchmark leaves its models in training mode. A few drop values, draw random tensors in
`forward`, or keep a state from one call to the next, and then no two calls agree.
"""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn
from torch.overrides import TorchFunctionMode

# For each random function, the one that takes the same arguments and draws nothing.
_BLANKS = {
    **dict.fromkeys([torch.rand, torch.randn], torch.empty),
    **dict.fromkeys([torch.rand_like, torch.randn_like], torch.empty_like),
}
# Where each function takes its probability of dropping a value: the position and the keyword.
_RATES = {
    "scaled_dot_product_attention": (4, "dropout_p"),
    "multi_head_attention_forward": (10, "dropout_p"),
    **dict.fromkeys(["lstm", "gru", "rnn_tanh", "rnn_relu"], (5, "dropout")),
    **{
        f"{kind}{suffix}": (1, "p")
        for kind in ("dropout", "alpha_dropout", "feature_dropout", "feature_alpha_dropout")
        for suffix in ("", "_", "1d", "2d", "3d")
    },
}
# A training norm writes these, and does not read them.
_UNREAD = ("running_mean", "running_var", "num_batches_tracked")
# A tensor that a module holds: the module, its name there, and its value.
_Held = tuple[Any, str, Any]


class _WithoutChance(TorchFunctionMode):  # type: ignore[misc]
    """Turns dropout off, and gives each random tensor the next of `given` that has its size."""

    def __init__(self, given: Iterable[Any] = ()) -> None:
        super().__init__()
        self._given = list(given)
        self.has_dropped = False
        # The random tensors for which none was given.
        self.drawn: list[Any] = []

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if function in _BLANKS:
            return self._draw(function, args, kwargs)
        position, keyword = _RATES.get(getattr(function, "__name__", ""), (len(args), ""))
        if keyword in kwargs:
            self.has_dropped |= kwargs[keyword] > 0
            kwargs = kwargs | {keyword: 0.0}
        elif position < len(args) and isinstance(args[position], float):
            self.has_dropped |= args[position] > 0
            args = (*args[:position], 0.0, *args[position + 1 :])
        return function(*args, **kwargs)

    def _draw(self, function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        options = {name: value for name, value in kwargs.items() if name != "generator"}
        blank = _BLANKS[function](*args, **options)
        for position, tensor in enumerate(self._given):
            if tensor.numel() == blank.numel():
                return blank.copy_(self._given.pop(position).reshape(blank.shape))
        self.drawn.append(function(*args, **kwargs))
        return self.drawn[-1].clone()


def _state_of(model: Any) -> list[_Held]:
    return [
        (module, name, value)
        for module in model.modules()
        for name, value in (vars(module) | module._buffers).items()
        if isinstance(value, torch.Tensor) and name not in _UNREAD
    ]


@contextlib.contextmanager
def _on_copies(state: list[_Held]) -> Iterator[None]:
    with contextlib.ExitStack() as restoring:
        for module, name, tensor in state:
            restoring.callback(setattr, module, name, tensor)
            setattr(module, name, tensor.clone())
        yield


def _has_changed(module: Any, name: str, tensor: Any) -> bool:
    now = getattr(module, name)
    is_alike = isinstance(now, torch.Tensor) and now.shape == tensor.shape
    return not (is_alike and now.to(tensor).allclose(tensor, rtol=0, atol=0, equal_nan=True))


def _zero_the_rates(model: Any) -> None:
    """A solution's own kernel for dropout most likely reads one of these."""
    for module in model.modules():
        is_dropout = isinstance(module, nn.modules.dropout._DropoutNd)
        for name, value in vars(module).items():
            if isinstance(value, float) and ("drop" in name or (is_dropout and name == "p")):
                setattr(module, name, 0.0)


@dataclass
class Randomness:
    """What a problem's model does that would not repeat. Only that is changed in a solution."""

    has_dropout: bool
    has_state: bool
    # The tensors that `forward` draws.
    draws: list[Any]

    @classmethod
    def of(cls, model: Any, inputs: Any) -> tuple["Randomness", Any]:
        """Watches a call, and gives its result too. It leaves the model as it was."""
        state = _state_of(model)
        statistics = [
            (module, name, buffer)
            for module in model.modules()
            for name, buffer in module.named_buffers(recurse=False)
            if name in _UNREAD
        ]
        with torch.no_grad(), _on_copies(state + statistics):
            with _WithoutChance() as watched:
                result = model(*inputs)
            has_state = any(_has_changed(*held) for held in state)
        return cls(watched.has_dropped, has_state, watched.drawn), result

    def notes(self) -> list[str]:
        notes = {
            "dropout is turned off in both models": self.has_dropout,
            "the random tensors that forward draws are inputs of both models": self.draws,
            "both models start each call from the state that they were built with": self.has_state,
        }
        return [note for note, applies in notes.items() if applies]

    @contextlib.contextmanager
    def removed_from(self, model: Any, draws: Iterable[Any]) -> Iterator[None]:
        """Within this, the model gets `draws` in place of its random tensors."""
        if self.has_dropout:
            _zero_the_rates(model)
        with contextlib.ExitStack() as scopes:
            if self.has_state:
                scopes.enter_context(_on_copies(_state_of(model)))
            if self.has_dropout or self.draws:
                scopes.enter_context(_WithoutChance(draws))
            yield
