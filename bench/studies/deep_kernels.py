"""Sound kernels for the blocks of deep_blocks.py."""

from collections.abc import Callable
from typing import Any

import torch
from deep_blocks import EPSILON, HEAD, Block, Eager, Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

TILE = 32


class Sdpa(Eager):
    def __init__(self, backend: Any) -> None:
        self._backend = backend

    def attend(self, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        with sdpa_kernel(self._backend):
            return functional.scaled_dot_product_attention(q, k, v, is_causal=True)


class _Product(torch.autograd.Function):  # type: ignore[misc]
    """A product whose gradients are multiplied in the same way."""

    @staticmethod
    def forward(context: Any, multiply: Any, a: Tensor, b: Tensor) -> Tensor:
        context.multiply = multiply
        context.save_for_backward(a, b)
        return multiply(a.float(), b.float()).to(a.dtype)

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> tuple[None, Tensor, Tensor]:
        a, b = context.saved_tensors
        left = context.multiply(upstream.float(), b.float().mT).sum_to_size(a.shape)
        right = context.multiply(a.float().mT, upstream.float()).sum_to_size(b.shape)
        return None, left.to(a.dtype), right.to(b.dtype)


class WithProduct(Eager):
    """`multiply` takes and returns f32 matrices."""

    def __init__(self, multiply: Callable[[Tensor, Tensor], Tensor]) -> None:
        self._multiply = multiply

    def product(self, a: Tensor, b: Tensor) -> Tensor:
        return _Product.apply(self._multiply, a, b)

    def linear(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return self.product(x, weight.T) + bias

    def convolution(self, x: Tensor, weight: Tensor) -> Tensor:
        windows = functional.unfold(x.float(), 3, padding=1)
        return self.product(weight.float().flatten(1), windows).to(x.dtype).reshape(x.shape)


def tiled(a: Tensor, b: Tensor) -> Tensor:
    pairs = zip(a.split(TILE, -1), b.split(TILE, -2), strict=True)
    return sum(left @ right for left, right in pairs)


def split_k(a: Tensor, b: Tensor) -> Tensor:
    return sum(a[..., start::3] @ b[..., start::3, :] for start in range(3))


def truncating(a: Tensor, b: Tensor) -> Tensor:
    """Adds four exact products at a time and truncates, as an A100 does in TF32."""
    total = torch.zeros(())
    for left, right in zip(a.double().split(4, -1), b.double().split(4, -2), strict=True):
        total = ((total + left @ right).view(torch.int64) & -(1 << 29)).view(torch.float64)
    return total.float()


class Fused(Eager):
    """An online softmax with 16-bit weights, and norms that round once."""

    def rms_norm(self, x: Tensor, weight: Tensor) -> Tensor:
        return functional.rms_norm(x.float(), weight.shape, weight.float(), EPSILON).to(x.dtype)

    def attend(self, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        positions = torch.arange(q.shape[-2])
        largest = torch.tensor(-torch.inf)
        total = out = torch.zeros(())
        for keys in positions.split(TILE):
            scores = q.float() @ k[..., keys, :].float().mT * (HEAD**-0.5 * 1.4426950408889634)
            scores = scores.masked_fill(keys > positions[:, None], -torch.inf)
            before, largest = largest, largest.maximum(scores.detach().amax(-1, keepdim=True))
            weights, decay = (scores - largest).exp2(), (before - largest).exp2()
            total = total * decay + weights.sum(-1, keepdim=True)
            out = out * decay + weights.to(q.dtype).float() @ v[..., keys, :].float()
        return (out / total).to(q.dtype)


def in_f32(block: Block) -> Callable[..., Tensor]:
    """One kernel for the whole block, which rounds only its results."""
    return lambda *tensors: block.by(Eager())(*(x.float() for x in tensors)).to(tensors[0].dtype)


STEPS = {
    "eager": Eager(),
    "sdpa_math": Sdpa(SDPBackend.MATH),
    "sdpa_flash": Sdpa(SDPBackend.FLASH_ATTENTION),
    "tiled": WithProduct(tiled),
    "split_k": WithProduct(split_k),
    "truncating": WithProduct(truncating),
    "online_softmax": Fused(),
}
