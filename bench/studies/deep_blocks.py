"""Deep references, each written once over a few steps that a sound kernel may do in its own way."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn import functional

Tensor = Any
HEAD = 32
EPSILON = 1e-5


class Eager:
    """The steps as people write them in PyTorch. This is the reference."""

    arrays: Any = torch

    def product(self, a: Tensor, b: Tensor) -> Tensor:
        return a @ b

    def linear(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return functional.linear(x, weight, bias)

    def convolution(self, x: Tensor, weight: Tensor) -> Tensor:
        return functional.conv2d(x, weight, padding=1)

    def silu(self, x: Tensor) -> Tensor:
        return functional.silu(x)

    def gelu(self, x: Tensor) -> Tensor:
        return functional.gelu(x)

    def relu(self, x: Tensor) -> Tensor:
        return x.relu()

    def rms_norm(self, x: Tensor, weight: Tensor) -> Tensor:
        wide = x.float()
        scale = torch.rsqrt(wide.square().mean(-1, keepdim=True) + EPSILON)
        return (wide * scale).to(x.dtype) * weight

    def group_norm(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return functional.group_norm(x, 4, weight, bias, EPSILON)

    def attend(self, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        scores = self.product(q, k.mT) * HEAD**-0.5
        is_seen = torch.ones(scores.shape[-2:], dtype=torch.bool).tril()
        weights = scores.masked_fill(~is_seen, -torch.inf).softmax(-1, dtype=torch.float32)
        return self.product(weights.to(q.dtype), v)


def mlp(steps: Eager, x: Tensor, w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor) -> Tensor:
    return steps.linear(steps.gelu(steps.linear(x, w1, b1)), w2, b2)


def attention(steps: Eager, x: Tensor, w_qkv: Tensor, w_out: Tensor) -> Tensor:
    tokens, width = x.shape
    q, k, v = steps.product(x, w_qkv.T).reshape(tokens, 3, 1, -1, HEAD).swapaxes(0, 1)
    heads = steps.attend(*(part.swapaxes(0, 1).swapaxes(1, 2) for part in (q, k, v)))
    return steps.product(heads[0].swapaxes(0, 1).reshape(tokens, width), w_out.T)


def decoder(steps: Eager, x: Tensor, *weights: Tensor) -> Tensor:
    """Each weight has an entry for each layer."""
    for norms, w_qkv, w_out, w_in, w_down in zip(*weights, strict=True):
        x = x + attention(steps, steps.rms_norm(x, norms[0]), w_qkv, w_out)
        normed = steps.rms_norm(x, norms[1])
        gate, up = (steps.product(normed, weight.T) for weight in w_in)
        x = x + steps.product(steps.silu(gate) * up, w_down.T)
    return x


def convolution(steps: Eager, x: Tensor, filters: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
    hidden = steps.relu(steps.group_norm(steps.convolution(x, filters[0]), scale[0], bias[0]))
    return steps.relu(
        x + steps.group_norm(steps.convolution(hidden, filters[1]), scale[1], bias[1])
    )


def recurrence(steps: Eager, x: Tensor, w_in: Tensor, w_state: Tensor) -> Tensor:
    driven = list(steps.product(x, w_in.T))
    states = [steps.arrays.tanh(driven[0])]
    for term in driven[1:]:
        states.append(steps.arrays.tanh(term + steps.product(states[-1], w_state.T)))
    return steps.arrays.stack(states)


def _weight(*shape: int) -> Tensor:
    return torch.randn(shape) / shape[-1] ** 0.5


def _scale(*shape: int) -> Tensor:
    return 1 + torch.randn(shape) / 4


def decoder_inputs(layers: int, tokens: int = 64, width: int = 128) -> list[Tensor]:
    hidden = width * 8 // 3 // 32 * 32
    shapes = [(3 * width, width), (width, width), (2, hidden, width), (width, hidden)]
    weights = [_weight(layers, *shape) for shape in shapes]
    return [torch.randn(tokens, width), _scale(layers, 2, width), *weights]


@dataclass(frozen=True)
class Block:
    formula: Callable[..., Tensor]
    make_inputs: Callable[[], list[Tensor]]

    def by(self, steps: Eager) -> Callable[..., Tensor]:
        def block(*tensors: Tensor) -> Tensor:
            return self.formula(steps, *tensors)

        return block

    def inputs(self, dtype: Any, seed: int = 0) -> list[Tensor]:
        torch.manual_seed(seed)
        return [tensor.to(dtype) for tensor in self.make_inputs()]


BLOCKS = {
    "mlp": Block(
        mlp,
        lambda: [
            torch.randn(64, 128),
            *(_weight(512, 128), _weight(512), _weight(128, 512), _weight(128)),
        ],
    ),
    "attention": Block(
        attention, lambda: [torch.randn(96, 128), _weight(384, 128), _weight(128, 128)]
    ),
    "decoder": Block(decoder, functools.partial(decoder_inputs, 1)),
    "four_decoders": Block(decoder, functools.partial(decoder_inputs, 4, 48, 96)),
    "convolution": Block(
        convolution,
        lambda: [
            torch.randn(2, 16, 12, 12),
            *(_weight(2, 16, 144).reshape(2, 16, 16, 3, 3), _scale(2, 16), _weight(2, 16)),
        ],
    ),
    "recurrence": Block(
        recurrence, lambda: [torch.randn(256, 2, 32), _weight(32, 32), _weight(32, 32)]
    ),
}
