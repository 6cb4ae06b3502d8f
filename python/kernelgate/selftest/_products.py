"""Matrix products, attention and convolution."""

import math
from dataclasses import dataclass

import torch
from torch.nn import functional

from .._define.inputs import Input
from ._suite import Suite, Tensor, blocks, keeping_bits, truncated, without_tail


def matmul(a: Tensor, b: Tensor) -> Tensor:
    return a @ b


@dataclass(frozen=True)
class Matmul:
    split: bool = False
    backwards: bool = False
    parts_in_storage: bool = False
    operand_bits: int = 23
    loses_tail: bool = False
    truncates: bool = False

    def __call__(self, a: Tensor, b: Tensor) -> Tensor:
        left, right = (keeping_bits(operand.float(), self.operand_bits) for operand in (a, b))
        if self.loses_tail:
            left, right = without_tail(left), without_tail(right, 0)
        if self.backwards:
            left, right = left.flip(1), right.flip(0)
        parts = [
            left[:, k] @ right[k] for k in (blocks(len(right)) if self.split else [slice(None)])
        ]
        total: Tensor = sum(
            part.to(a.dtype).float() if self.parts_in_storage else part for part in parts
        )
        return truncated(total, a.dtype) if self.truncates else total.to(a.dtype)


def attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor) -> Tensor:
    """A query that may see no key gives 0."""
    scores = q.float() @ k.float().T / math.sqrt(q.shape[-1])
    weights = scores.masked_fill(~mask, -math.inf).softmax(-1)
    return (torch.where(mask.any(-1, keepdim=True), weights, 0) @ v.float()).to(q.dtype)


@dataclass(frozen=True)
class Attention:
    """A block of keys at a time, as flash attention goes."""

    weights_in_storage: bool = False
    scales_queries: bool = False
    masked: float = -math.inf
    scale_power: float = -0.5
    rescales_output: bool = True
    masks_every_block: bool = True
    scores_in_storage: bool = False

    def __call__(self, q: Tensor, k: Tensor, v: Tensor, mask: Tensor) -> Tensor:
        scale = q.shape[-1] ** self.scale_power
        largest = torch.full((len(q), 1), -math.inf)
        total, output = torch.zeros_like(largest), torch.zeros(q.shape)
        for block in blocks(len(k)):
            keys = k[block].float().T
            scores = (q.float() * scale) @ keys if self.scales_queries else q.float() @ keys * scale
            scores = scores.to(q.dtype).float() if self.scores_in_storage else scores
            if self.masks_every_block or block.start == 0:
                scores = scores.masked_fill(~mask[:, block], self.masked)
            earlier, largest = largest, torch.maximum(largest, scores.amax(-1, keepdim=True))
            shift = torch.where(largest == -math.inf, 0, largest)
            weights, factor = (scores - shift).exp(), (earlier - shift).exp()
            total = total * factor + weights.sum(-1, keepdim=True)
            weights = weights.to(q.dtype).float() if self.weights_in_storage else weights
            output = (output * factor if self.rescales_output else output) + weights @ v[
                block
            ].float()
        return torch.where(total == 0, 0, output / total).to(q.dtype)


def convolution(x: Tensor, weight: Tensor) -> Tensor:
    return functional.conv1d(x, weight, padding=1)


@dataclass(frozen=True)
class Convolution:
    by_taps: bool = False
    flips: bool = False
    padding: str = "constant"

    def __call__(self, x: Tensor, weight: Tensor) -> Tensor:
        padded = functional.pad(x.float(), (1, 1), self.padding)
        taps = weight.float().flip(-1) if self.flips else weight.float()
        if self.by_taps:
            first, second, third = (taps[..., n] @ padded[:, n : n + x.shape[-1]] for n in range(3))
            return (first + second + third).to(x.dtype)
        return torch.einsum("fct,clt->fl", taps, padded.unfold(-1, 3, 1)).to(x.dtype)


SUITES = [
    Suite(
        matmul,
        {"inputs": ["M K", "K N"]},
        sound={
            "one product in f32": Matmul(),
            "split-K": Matmul(split=True),
            "split-K, from the end": Matmul(split=True, backwards=True),
        },
        faults={
            "split-K keeps partial sums in T": Matmul(split=True, parts_in_storage=True),
            "TF32 operands": Matmul(operand_bits=10),
            "operands of 16 bits": Matmul(operand_bits=16),
            "a long K loses its last block": Matmul(loses_tail=True),
            "results are truncated": Matmul(truncates=True),
        },
    ),
    Suite(
        attention,
        {"inputs": ["L D", "S D", "S D", Input("L S", dtype="bool")], "dims": {"D": [16, 40]}},
        sound={
            "blocked": Attention(),
            "blocked, with weights in T": Attention(weights_in_storage=True),
            "blocked, with the queries scaled": Attention(scales_queries=True),
        },
        faults={
            "a finite mask value": Attention(masked=-1e9),
            "the scale is 1/D": Attention(scale_power=-1),
            "the output is not rescaled": Attention(rescales_output=False),
            "only the first block is masked": Attention(masks_every_block=False),
            "the scores are held in T": Attention(scores_in_storage=True),
        },
    ),
    Suite(
        convolution,
        {"inputs": ["C L", "F C 3"]},
        sound={"one product": Convolution(), "a product for each tap": Convolution(by_taps=True)},
        faults={
            "the taps are reversed": Convolution(flips=True),
            "the padding repeats the edge": Convolution(padding="replicate"),
        },
    ),
]
