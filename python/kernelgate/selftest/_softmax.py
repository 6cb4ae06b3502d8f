"""Softmax, and cross-entropy with a soft cap."""

import math
from dataclasses import dataclass

import torch
from torch.nn import functional

from .._define.inputs import Input
from ._suite import Suite, Tensor, blocks, keeping_bits, sum_in, without_tail

IGNORED = -100


def softmax(x: Tensor) -> Tensor:
    return torch.softmax(x, -1)


@dataclass(frozen=True)
class Softmax:
    base_2: bool = False
    unshifted: bool = False
    maximum_from: float = -math.inf
    sums_in_storage: bool = False
    loses_tail: bool = False
    coarse_exp: bool = False

    def __call__(self, x: Tensor) -> Tensor:
        wide = x.float()
        if not self.unshifted:
            wide = wide - wide.amax(-1, keepdim=True).clamp(min=self.maximum_from)
        powers = torch.exp2(wide * math.log2(math.e)) if self.base_2 else wide.exp()
        powers = keeping_bits(powers, 14) if self.coarse_exp else powers
        terms = without_tail(powers) if self.loses_tail else powers
        total = sum_in(x.dtype if self.sums_in_storage else torch.float32, terms)
        return (powers * (1 / total) if self.base_2 else powers / total).to(x.dtype)


@dataclass(frozen=True)
class OnlineSoftmax:
    guards_empty_start: bool = True
    rescales: bool = True

    def statistics(self, wide: Tensor) -> tuple[Tensor, Tensor]:
        """The largest value of each row, and the sum of the exponentials of the rest."""
        largest = torch.full_like(wide[:, :1], -math.inf)
        total = torch.zeros_like(largest)
        for block in blocks(wide.shape[-1]):
            earlier = largest
            shift = largest = torch.maximum(earlier, wide[:, block].amax(-1, keepdim=True))
            if self.guards_empty_start:
                shift = torch.where(largest == -math.inf, 0, largest)
            total = total * (earlier - shift).exp() if self.rescales else total
            total = total + (wide[:, block] - shift).exp().sum(-1, keepdim=True)
        return largest, total

    def __call__(self, x: Tensor) -> Tensor:
        largest, total = self.statistics(x.float())
        return ((x.float() - largest).exp() / total).to(x.dtype)


def cross_entropy(logits: Tensor, labels: Tensor, cap: float = 30.0) -> Tensor:
    capped = cap * torch.tanh(logits.float() / cap)
    return functional.cross_entropy(capped, labels, reduction="none")


@dataclass(frozen=True)
class CrossEntropy:
    online: bool = False
    caps_padding: bool = False
    caps_label: bool = True
    ignores: bool = True
    label_in_16_bits: bool = False
    logarithm_in_storage: bool = False

    def __call__(self, logits: Tensor, labels: Tensor, cap: float) -> Tensor:
        wide = logits.float()
        if self.caps_padding:
            wide = functional.pad(wide, (0, -wide.shape[-1] % 8), value=-math.inf)
        capped = cap * torch.tanh(wide * (1 / cap))
        if self.online:
            largest, total = OnlineSoftmax().statistics(capped)
            logarithm = (largest + total.log())[:, 0]
        else:
            logarithm = capped.logsumexp(-1)
        logarithm = logarithm.to(logits.dtype) if self.logarithm_in_storage else logarithm
        index = labels.clamp(min=0) % 2**16 if self.label_in_16_bits else labels.clamp(min=0)
        loss = logarithm - (capped if self.caps_label else wide).gather(1, index[:, None])[:, 0]
        return torch.where(labels == IGNORED, 0, loss) if self.ignores else loss


SUITES = [
    Suite(
        softmax,
        {"inputs": ["M N"]},
        sound={
            "three passes": Softmax(),
            "powers of 2, and a reciprocal": Softmax(base_2=True),
            "online": OnlineSoftmax(),
        },
        faults={
            "the exponential is not shifted": Softmax(unshifted=True),
            "the maximum starts from 0": Softmax(maximum_from=0),
            "the maximum starts from -10000": Softmax(maximum_from=-1e4),
            "the sum is held in T": Softmax(sums_in_storage=True),
            "a long sum loses its last block": Softmax(loses_tail=True),
            "an exponential of 14 bits": Softmax(coarse_exp=True),
            "online, a first block of -inf gives NaN": OnlineSoftmax(guards_empty_start=False),
            "online, the sum is not rescaled": OnlineSoftmax(rescales=False),
        },
    ),
    Suite(
        cross_entropy,
        {"inputs": ["M V", Input("M", dtype="i64", range=(0, "V"), also=[IGNORED])]},
        sound={"log-sum-exp": CrossEntropy(), "online": CrossEntropy(online=True)},
        faults={
            "the cap makes the padding finite": CrossEntropy(caps_padding=True),
            "the label's logit is not capped": CrossEntropy(caps_label=False),
            "an ignored label counts": CrossEntropy(ignores=False),
            "the label is cut to 16 bits": CrossEntropy(label_in_16_bits=True),
            "the log-sum-exp is held in T": CrossEntropy(logarithm_in_storage=True),
        },
    ),
]
