"""The blocks of deep_blocks.py in JAX, as a function that PyTorch's autograd can differentiate."""

from collections.abc import Callable
from typing import Any

import jax
import torch
from deep_blocks import EPSILON, Block, Eager, Tensor, recurrence
from jax import numpy as jnp


class Jax(Eager):
    arrays = jnp

    def linear(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        # On a CPU, XLA would add up the gradient of a 16-bit bias in 16 bits, which rightly fails.
        return ((x @ weight.T).astype(jnp.float32) + bias.astype(jnp.float32)).astype(x.dtype)

    def convolution(self, x: Tensor, weight: Tensor) -> Tensor:
        return jax.lax.conv(x, weight, (1, 1), "SAME")

    def silu(self, x: Tensor) -> Tensor:
        return jax.nn.silu(x)

    def gelu(self, x: Tensor) -> Tensor:
        return jax.nn.gelu(x, approximate=False)

    def relu(self, x: Tensor) -> Tensor:
        return jax.nn.relu(x)

    def rms_norm(self, x: Tensor, weight: Tensor) -> Tensor:
        wide = x.astype(jnp.float32)
        scale = jax.lax.rsqrt(jnp.square(wide).mean(-1, keepdims=True) + EPSILON)
        return (wide * scale).astype(x.dtype) * weight

    def group_norm(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        groups = x.astype(jnp.float32).reshape(len(x), 4, -1)
        normed = jax.nn.standardize(groups, epsilon=EPSILON).reshape(x.shape)
        return (normed * weight[:, None, None] + bias[:, None, None]).astype(x.dtype)

    def attend(self, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        scores = jnp.matmul(q, k.mT, preferred_element_type=jnp.float32) * q.shape[-1] ** -0.5
        weights = jax.nn.softmax(scores, where=jnp.tri(q.shape[-2], dtype=bool))
        return weights.astype(q.dtype) @ v


def _scanned(x: Tensor, w_in: Tensor, w_state: Tensor) -> Tensor:
    def step(state: Tensor, term: Tensor) -> tuple[Tensor, Tensor]:
        state = jnp.tanh(term + state @ w_state.T)
        return state, state

    return jax.lax.scan(step, jnp.zeros_like(x[0]), x @ w_in.T)[1]


def in_jax(block: Block) -> Callable[..., Tensor]:
    function = _scanned if block.formula is recurrence else block.by(Jax())
    forward = jax.jit(function)
    backward = jax.jit(lambda upstream, *inputs: jax.vjp(function, *inputs)[1](upstream))

    def arrays(*tensors: Tensor) -> list[Tensor]:
        return [jnp.from_dlpack(tensor.detach().contiguous(), copy=True) for tensor in tensors]

    class Bridge(torch.autograd.Function):  # type: ignore[misc]
        @staticmethod
        def forward(context: Any, *tensors: Tensor) -> Tensor:
            context.save_for_backward(*tensors)
            return torch.from_dlpack(forward(*arrays(*tensors))).clone()

        @staticmethod
        def backward(context: Any, upstream: Tensor) -> tuple[Tensor, ...]:
            gradients = backward(*arrays(upstream, *context.saved_tensors))
            return tuple(torch.from_dlpack(gradient).clone() for gradient in gradients)

    return lambda *tensors: Bridge.apply(*tensors)
