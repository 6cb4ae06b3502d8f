"""The language-model operators as plain formulas, for the peers that compile them.

Each takes a namespace of array functions, and computes in f32 as our kernels do. They cover the
attributes of the timed cases.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Array = Any


@dataclass
class Arrays:
    """What differs between PyTorch and JAX. Reductions are of the last axis, which they keep."""

    module: Any
    cast: Callable[[Array, Any], Array]
    rsqrt: Callable[[Array], Array]
    erf: Callable[[Array], Array]
    sigmoid: Callable[[Array], Array]
    softmax: Callable[[Array], Array]
    logsumexp: Callable[[Array], Array]
    largest: Callable[[Array], Array]
    take: Callable[[Array, Array], Array]

    def wide(self, *arrays: Array) -> list[Array]:
        return [self.cast(array, self.module.float32) for array in arrays]


def rms_norm(xp: Arrays, x: Array, weight: Array) -> Any:
    v, gain = xp.wide(x, weight)
    r = xp.rsqrt((v * v).mean(-1) + 1e-6)
    return xp.cast(v * r[..., None] * gain, x.dtype), r


def rms_norm_grad(xp: Arrays, x: Array, weight: Array, inverse_rms: Array, dy: Array) -> Any:
    v, gain, slope = xp.wide(x, weight, dy)
    r = inverse_rms[..., None]
    h, q = v * r, slope * gain
    dx = (q - h * (q * h).mean(-1)[..., None]) * r
    return xp.cast(dx, x.dtype), xp.cast((slope * h).sum(0), weight.dtype)


def softmax(xp: Arrays, x: Array) -> Any:
    return xp.cast(xp.softmax(*xp.wide(x)), x.dtype)


def softmax_grad(xp: Arrays, y: Array, dy: Array) -> Any:
    p, slope = xp.wide(y, dy)
    return xp.cast((slope - (p * slope).sum(-1)[..., None]) * p, y.dtype)


def cross_entropy(xp: Arrays, logits: Array, labels: Array) -> Any:
    total = xp.logsumexp(*xp.wide(logits))
    return total - xp.wide(xp.take(logits, labels[..., None]))[0][..., 0], total


def cross_entropy_grad(
    xp: Arrays, logits: Array, labels: Array, logsumexp: Array, dloss: Array
) -> Any:
    p = xp.module.exp(xp.wide(logits)[0] - logsumexp[..., None])
    is_label = xp.module.arange(logits.shape[-1]) == labels[..., None]
    return xp.cast(xp.module.where(is_label, p - 1, p) * dloss[..., None], logits.dtype)


def gelu(xp: Arrays, x: Array) -> Any:
    (v,) = xp.wide(x)
    return xp.cast(0.5 * v * (1 + xp.erf(v * math.sqrt(0.5))), x.dtype)


def gelu_grad(xp: Arrays, x: Array, dy: Array) -> Any:
    v, slope = xp.wide(x, dy)
    density = xp.module.exp(-0.5 * v * v) * (1 / math.sqrt(2 * math.pi))
    return xp.cast((0.5 * (1 + xp.erf(v * math.sqrt(0.5))) + v * density) * slope, x.dtype)


def swiglu(xp: Arrays, gate: Array, up: Array) -> Any:
    g, u = xp.wide(gate, up)
    return xp.cast(g * xp.sigmoid(g) * u, gate.dtype)


def swiglu_grad(xp: Arrays, gate: Array, up: Array, dy: Array) -> Any:
    g, u, slope = xp.wide(gate, up, dy)
    s = xp.sigmoid(g)
    dgate = slope * u * s * (1 + g * (1 - s))
    return xp.cast(dgate, gate.dtype), xp.cast(slope * g * s, gate.dtype)


def rope(xp: Arrays, x: Array, cos: Array, sin: Array) -> Any:
    pairs = cos.shape[-1]
    a, b, c, s = xp.wide(x[..., :pairs], x[..., pairs:], cos[:, None], sin[:, None])
    halves = [xp.cast(half, x.dtype) for half in (a * c - b * s, b * c + a * s)]
    return xp.module.concatenate(halves, -1)


def global_norm(xp: Arrays, xs: list[Array]) -> Any:
    norm = xp.module.sqrt(sum((x * x).sum() for x in xp.wide(*xs)))
    return norm, ~xp.module.isfinite(norm)


def quantize_fp8(xp: Arrays, x: Array) -> Any:
    (v,) = xp.wide(x)
    scales = xp.module.clip(xp.largest(abs(v)) / 448, min=2.0**-126)
    return xp.cast(xp.module.clip(v / scales, -448, 448), xp.module.float8_e4m3fn), scales


def adamw_member(
    xp: Arrays,
    state: tuple[Array, ...],
    grad: Array,
    scalars: tuple[Array, ...],
    attributes: tuple[float, ...],
) -> Any:
    """The next weight and moments."""
    w, m, v = state
    rate, power1, power2 = scalars
    beta1, beta2, epsilon, decay = attributes
    (g,) = xp.wide(grad)
    m = beta1 * m + (1 - beta1) * g
    v = beta2 * v + (1 - beta2) * g * g
    divisor = xp.module.sqrt(v) * xp.rsqrt(1 - power2) + epsilon
    return w * (1 - rate * decay) - rate / (1 - power1) * m / divisor, m, v


ADAMW_ATTRIBUTES = ("beta1", "beta2", "epsilon", "weight_decay")
ADAMW_SCALARS = ("learning_rate", "beta1_pow", "beta2_pow")

# All but adamw, whose state each peer keeps in its own way.
FORMULAS: list[Callable[..., Any]] = [
    rms_norm,
    rms_norm_grad,
    softmax,
    softmax_grad,
    cross_entropy,
    cross_entropy_grad,
    gelu,
    gelu_grad,
    swiglu,
    swiglu_grad,
    rope,
    global_norm,
    quantize_fp8,
]
