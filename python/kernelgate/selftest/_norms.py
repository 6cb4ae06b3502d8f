"""RMSNorm, forwards and backwards."""

from dataclasses import dataclass
from typing import Any

import torch

from ._suite import BLOCK, Suite, Tensor, sum_in, truncated, without_tail


def rms_norm(x: Tensor, weight: Tensor, eps: float = 1e-6) -> Tensor:
    wide = x.float()
    return (wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + eps) * weight).to(x.dtype)


@dataclass(frozen=True)
class RmsNorm:
    divides: bool = False
    blocked: bool = False
    scales_by_largest: bool = False
    eps_outside_root: bool = False
    ignores_eps: bool = False
    sums_in_storage: bool = False
    loses_tail: bool = False
    counts_padding: bool = False
    over_n_minus_1: bool = False
    truncates: bool = False

    def mean_square(self, wide: Tensor, dtype: Any) -> Tensor:
        count = wide.shape[-1]
        squares = without_tail(wide * wide) if self.loses_tail else wide * wide
        if self.blocked or self.sums_in_storage:
            return sum_in(dtype if self.sums_in_storage else torch.float32, squares) * (1 / count)
        count += -count % BLOCK if self.counts_padding else 0
        return squares.sum(-1, keepdim=True) / max(count - self.over_n_minus_1, 1)

    def __call__(self, x: Tensor, weight: Tensor, eps: float) -> Tensor:
        wide = x.float()
        if self.scales_by_largest:
            wide = wide / wide.abs().amax(-1, keepdim=True)
        mean = self.mean_square(wide, x.dtype)
        eps = 1e-6 if self.ignores_eps else eps
        root = mean.sqrt() + eps if self.eps_outside_root else (mean + eps).sqrt()
        y = wide / root * weight if self.divides else wide * (1 / root) * weight
        return truncated(y, x.dtype) if self.truncates else y.to(x.dtype)


def trained_rms_norm(x: Tensor, weight: Tensor) -> Tensor:
    return rms_norm(x, weight)


class _Function(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, kernel: "RmsNormGradient") -> Tensor:
        context.save_for_backward(x, weight)
        context.kernel = kernel
        return rms_norm(x, weight)

    @staticmethod
    def backward(context: Any, dy: Tensor) -> tuple[Tensor, Tensor, None]:
        dx, dweight = context.kernel.gradients(*context.saved_tensors, dy)
        return dx, dweight, None


@dataclass(frozen=True)
class RmsNormGradient:
    cubes_the_root: bool = False
    loses_projection: bool = False
    projects_without_weight: bool = False
    root_in_storage: bool = False
    sums_in_storage: bool = False
    loses_last_rows: bool = False

    def gradients(self, x: Tensor, weight: Tensor, dy: Tensor) -> tuple[Tensor, Tensor]:
        wide, dy = x.float(), dy.float()
        inverse = torch.rsqrt(wide.square().mean(-1, keepdim=True) + 1e-6)
        inverse = inverse.to(x.dtype).float() if self.root_in_storage else inverse
        normalised, scaled = wide * inverse, dy * weight
        along = dy if self.projects_without_weight else scaled
        if self.cubes_the_root:
            dx = scaled * inverse - wide * ((along * wide).mean(-1, keepdim=True) * inverse**3)
        else:
            projection = normalised * (along * normalised).mean(-1, keepdim=True)
            dx = inverse * (scaled if self.loses_projection else scaled - projection)
        terms = without_tail(dy * normalised, 0) if self.loses_last_rows else dy * normalised
        dweight = sum_in(x.dtype if self.sums_in_storage else torch.float32, terms.T)[:, 0]
        return dx.to(x.dtype), dweight.to(x.dtype)

    def __call__(self, x: Tensor, weight: Tensor) -> Tensor:
        return _Function.apply(x, weight, self)


SUITES = [
    Suite(
        rms_norm,
        {"inputs": ["M N", "N"], "attributes": {"eps": [1e-5, 1e-6]}},
        sound={
            "a reciprocal root": RmsNorm(),
            "a division": RmsNorm(divides=True),
            "blocked sums, times 1/N": RmsNorm(blocked=True),
        },
        faults={
            "divides by the largest value before adding eps": RmsNorm(scales_by_largest=True),
            "eps is outside the root": RmsNorm(eps_outside_root=True),
            "eps is always 1e-6": RmsNorm(ignores_eps=True),
            "the sum is held in T": RmsNorm(sums_in_storage=True),
            "a long sum loses its last block": RmsNorm(loses_tail=True),
            "padding counts in the mean": RmsNorm(counts_padding=True),
            "the mean is over N - 1": RmsNorm(over_n_minus_1=True),
            "results are truncated": RmsNorm(truncates=True),
        },
    ),
    Suite(
        trained_rms_norm,
        {"inputs": ["M N", "N"], "backward": True},
        sound={
            "from the normalised row": RmsNormGradient(),
            "from the cube of the root": RmsNormGradient(cubes_the_root=True),
        },
        faults={
            "dx loses a term": RmsNormGradient(loses_projection=True),
            "the projection leaves out the weight": RmsNormGradient(projects_without_weight=True),
            "the saved root is held in T": RmsNormGradient(root_in_storage=True),
            "dweight is summed in T": RmsNormGradient(sums_in_storage=True),
            "dweight loses the last rows": RmsNormGradient(loses_last_rows=True),
        },
    ),
]
