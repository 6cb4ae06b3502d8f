"""The layers of a transformer, as defined operators. Each is PyTorch's own function, and its
reference is that function in f32 with one rounding at the end."""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch.optim.adamw import adamw as _optimizer_step

from .._define.definition import Definition, define
from .._define.inputs import Input

Tensor = Any
GROUPS = 2
_ADAMW = {"lr": 0.125, "beta1": 0.875, "beta2": 1 - 2**-10, "weight_decay": 0.0625, "eps": 2**-27}


def softmax(x: Tensor) -> Tensor:
    return x.softmax(-1)


def softmax_columns(x: Tensor) -> Tensor:
    return x.softmax(0)


def log_softmax(x: Tensor) -> Tensor:
    return x.log_softmax(-1)


def cross_entropy(logits: Tensor, target: Tensor, label_smoothing: float) -> Tensor:
    return F.cross_entropy(logits, target, label_smoothing=label_smoothing)


def rms_norm(x: Tensor, weight: Tensor, eps: float) -> Tensor:
    return F.rms_norm(x, weight.shape, weight, eps)


def group_norm(x: Tensor, weight: Tensor, bias: Tensor, eps: float) -> Tensor:
    return F.group_norm(x, GROUPS, weight, bias, eps)


def gelu(x: Tensor) -> Tensor:
    return F.gelu(x)


def geglu(gate: Tensor, up: Tensor) -> Tensor:
    return F.gelu(gate, approximate="tanh") * up


def swiglu(gate: Tensor, up: Tensor) -> Tensor:
    return F.silu(gate) * up


def matmul(a: Tensor, b: Tensor) -> Tensor:
    return a @ b


def attention(q: Tensor, k: Tensor, v: Tensor, is_causal: bool) -> Tensor:
    return F.scaled_dot_product_attention(q, k, v, is_causal=is_causal)


def adamw(w: Tensor, g: Tensor, m: Tensor, v: Tensor, step: int) -> None:
    steps = [torch.tensor(float(step))]
    torch._fused_adamw_([w], [g], [m], [v], [], steps, amsgrad=False, maximize=False, **_ADAMW)


def _unfused_adamw(w: Tensor, g: Tensor, m: Tensor, v: Tensor, step: int) -> None:
    steps = [torch.tensor(step - 1.0)]
    _optimizer_step([w], [g], [m], [v], [], steps, amsgrad=False, maximize=False, **_ADAMW)


def _adamw_formula(w: Tensor, g: Tensor, m: Tensor, v: Tensor, step: int) -> None:
    rate, beta1, beta2, decay, eps = _ADAMW.values()
    mean = m.float().lerp(g.float(), 1 - beta1)
    square = beta2 * v.float() + (1 - beta2) * g.float().square()
    root = square.sqrt() / math.sqrt(1 - beta2**step) + eps
    w.copy_(w.float() * (1 - rate * decay) - rate / (1 - beta1**step) * mean / root)
    m.copy_(mean)
    v.copy_(square)


def _in_f32(function: Callable[..., Any]) -> Callable[..., object]:
    @functools.wraps(function)
    def reference(*tensors: Tensor, **attributes: object) -> Tensor:
        wide = [tensor.float() if tensor.is_floating_point() else tensor for tensor in tensors]
        return function(*wide, **attributes).to(tensors[0].dtype)

    return reference


_EPS: dict[str, object] = {"eps": [1e-6, 0.5]}
_TARGET = Input("M", dtype="i64", range=(0, "V"), also=[-100])
# Each with its inputs and attributes.
_LAYERS: list[tuple[Callable[..., Any], list[Any], dict[str, object]]] = [
    (softmax, ["M N"], {}),
    (softmax_columns, ["M N"], {}),
    (log_softmax, ["M N"], {}),
    (cross_entropy, ["M V", _TARGET], {"label_smoothing": [0.0, 0.125]}),
    (rms_norm, ["M N", "N"], _EPS),
    (group_norm, [f"B {GROUPS}*C L", f"{GROUPS}*C", f"{GROUPS}*C"], _EPS),
    (gelu, ["N"], {}),
    (geglu, ["M N", "M N"], {}),
    (swiglu, ["M N", "M N"], {}),
    (matmul, ["M K", "K N"], {}),
    (attention, ["1 H S D"] * 3, {"is_causal": [False, True]}),
    (adamw, ["N", "N", "N", Input("N", range=(0, math.inf))], {"step": [1, 1000]}),
]
FUNCTIONS = {function.__name__: function for function, _, _ in _LAYERS}
# They are two of PyTorch's operators, with a rounding between, or the reference has its own rule.
_OWN_REFERENCES: dict[str, Callable[..., object]] = {
    "geglu": geglu,
    "swiglu": swiglu,
    "matmul": matmul,
    "attention": attention,
    "adamw": _adamw_formula,
}


def definition_of(name: str) -> Definition:
    function, inputs, attributes = next(layer for layer in _LAYERS if layer[0].__name__ == name)
    reference = _OWN_REFERENCES.get(name) or _in_f32(function)
    return define(
        reference, inputs=inputs, attributes=attributes, backward=name != "adamw", name=name
    )


def compiled_functions() -> dict[str, Callable[..., object]]:
    # The compiler takes an optimizer's plain steps, and fuses them itself.
    functions = FUNCTIONS | {"adamw": _unfused_adamw}
    return {name: torch.compile(function) for name, function in functions.items()}
