"""Our kernels as PyTorch operators, functions and modules, and an optimiser."""

# ruff: noqa: E402
from .._call.frameworks import named as _named

# This refuses a PyTorch that is too old, before the imports below stumble on it.
_named("torch")

from ._functions import (
    cross_entropy,
    dropout,
    gelu,
    layer_norm,
    log_softmax,
    rms_norm,
    rope,
    softmax,
    swiglu,
)
from ._modules import GELU, Dropout, LayerNorm, RMSNorm, SwiGLU
from ._optimizer import AdamW
from ._swap import swap_modules

__all__ = [
    "GELU",
    "AdamW",
    "Dropout",
    "LayerNorm",
    "RMSNorm",
    "SwiGLU",
    "cross_entropy",
    "dropout",
    "gelu",
    "layer_norm",
    "log_softmax",
    "rms_norm",
    "rope",
    "softmax",
    "swap_modules",
    "swiglu",
]
