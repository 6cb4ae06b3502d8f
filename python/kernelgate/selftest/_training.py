"""AdamW, and quantisation to fp8."""

from dataclasses import dataclass

import torch

from .._define.inputs import Input
from ._suite import Suite, Tensor, keeping_bits

RATE, DECAY, EPS, BETA_1, BETA_2 = 0.1, 0.1, 1e-8, 0.9, 0.999
E4M3_LARGEST = 448.0
LEAST_MAGNITUDE = 1e-12


def adamw(w: Tensor, g: Tensor, m: Tensor, v: Tensor, step: int = 1) -> None:
    m.mul_(BETA_1).add_(g.float(), alpha=1 - BETA_1)
    v.mul_(BETA_2).add_(g.float().square(), alpha=1 - BETA_2)
    update = m / (1 - BETA_1**step) / ((v / (1 - BETA_2**step)).sqrt() + EPS)
    w.copy_(w.float() * (1 - RATE * DECAY) - RATE * update)


@dataclass(frozen=True)
class AdamW:
    folds_corrections: bool = False
    corrects_eps: bool = False
    corrects: bool = True
    eps_inside_root: bool = False
    decays_gradient: bool = False
    stores_variance: bool = True
    squares_in_storage: bool = False

    def __call__(self, w: Tensor, g: Tensor, m: Tensor, v: Tensor, step: int) -> None:
        weight = w.float()
        gradient = g.float() + DECAY * weight if self.decays_gradient else g.float()
        square = (g * g).float() if self.squares_in_storage else gradient * gradient
        mean = BETA_1 * m + (1 - BETA_1) * gradient
        variance = BETA_2 * v + (1 - BETA_2) * square
        first, second = (1 - beta**step if self.corrects else 1 for beta in (BETA_1, BETA_2))
        if self.folds_corrections:
            eps = EPS if self.corrects_eps else EPS * second**0.5
            update = (RATE * second**0.5 / first) * mean / (variance.sqrt() + eps)
        elif self.eps_inside_root:
            update = RATE / first * mean / (variance / second + EPS).sqrt()
        else:
            update = RATE / first * mean / (variance.sqrt() / second**0.5 + EPS)
        w.copy_((weight if self.decays_gradient else weight - RATE * DECAY * weight) - update)
        m.copy_(mean)
        if self.stores_variance:
            v.copy_(variance)


def quantize_fp8(x: Tensor) -> tuple[Tensor, Tensor]:
    scale = x.float().abs().amax(-1, keepdim=True).clamp(min=LEAST_MAGNITUDE) / E4M3_LARGEST
    return (x / scale).to(torch.float8_e4m3fn), scale


@dataclass(frozen=True)
class Quantize:
    multiplies: bool = False
    least_magnitude: float = LEAST_MAGNITUDE
    takes_magnitudes: bool = True
    truncates: bool = False
    rounds_twice: bool = False
    flushes: bool = False

    def __call__(self, x: Tensor) -> tuple[Tensor, Tensor]:
        wide = x.float()
        largest = (wide.abs() if self.takes_magnitudes else wide).amax(-1, keepdim=True)
        largest = largest.clamp(min=self.least_magnitude)
        scale = largest / E4M3_LARGEST
        scaled = wide * (E4M3_LARGEST / largest) if self.multiplies else wide / scale
        scaled = keeping_bits(scaled, 3) if self.truncates else scaled
        scaled = scaled.bfloat16() if self.rounds_twice else scaled
        scaled = torch.where(scaled.abs() < 2**-6, 0, scaled) if self.flushes else scaled
        return scaled.to(torch.float8_e4m3fn), scale


SUITES = [
    Suite(
        adamw,
        {
            "inputs": ["N", "N", Input("N", dtype="f32"), Input("N", dtype="f32", range=(0, 1e30))],
            "attributes": {"step": [1, 1000]},
        },
        sound={"PyTorch's order": AdamW(), "one step size": AdamW(folds_corrections=True)},
        faults={
            "the bias correction also scales eps": AdamW(folds_corrections=True, corrects_eps=True),
            "no bias correction": AdamW(corrects=False),
            "eps is inside the root": AdamW(eps_inside_root=True),
            "the decay goes into the gradient": AdamW(decays_gradient=True),
            "v is not stored": AdamW(stores_variance=False),
            "the gradient is squared in T": AdamW(squares_in_storage=True),
        },
    ),
    Suite(
        quantize_fp8,
        {"inputs": ["M N"]},
        sound={"a division": Quantize(), "a reciprocal scale": Quantize(multiplies=True)},
        faults={
            "a row of zeros gets a scale of 0": Quantize(least_magnitude=0),
            "the maximum is not of magnitudes": Quantize(takes_magnitudes=False),
            "results are truncated": Quantize(truncates=True),
            "it rounds to bf16 first": Quantize(rounds_twice=True),
            "subnormal results are flushed": Quantize(flushes=True),
        },
    ),
]
