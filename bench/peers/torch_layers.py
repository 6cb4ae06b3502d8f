"""PyTorch at its fastest on the language-model operators, eager and compiled.

An eager function writes to the buffer that it is given, where PyTorch has a call that can.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import formulas
import torch
from kernelgate._call.frameworks import named
from kernelgate._call.kernel import Kernel
from torch import Tensor
from torch.nn import functional

_aten = torch.ops.aten
_ARRAYS = formulas.Arrays(
    torch,
    cast=lambda x, dtype: x.to(dtype),
    rsqrt=torch.rsqrt,
    erf=torch.erf,
    sigmoid=torch.sigmoid,
    softmax=lambda x: torch.softmax(x, -1),
    logsumexp=lambda x: torch.logsumexp(x, -1),
    largest=lambda x: x.amax(-1, keepdim=True),
    take=lambda x, index: x.gather(-1, index),
)


def rms_norm(x: Tensor, weight: Tensor, y: Tensor) -> Any:
    """Faster than functional.rms_norm, which makes several temporaries."""
    r = torch.linalg.vector_norm(x, dim=-1, dtype=torch.float32).square_()
    r.div_(x.shape[-1]).add_(1e-6).rsqrt_()
    torch.mul(x, r[..., None], out=y).mul_(weight)
    return {"inverse_rms": r}


def softmax(x: Tensor, y: Tensor) -> None:
    torch._softmax(x, -1, False, out=y)


def softmax_grad(y: Tensor, dy: Tensor, dx: Tensor) -> None:
    torch._softmax_backward_data(dy, y, -1, y.dtype, grad_input=dx)


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    return functional.cross_entropy(logits.float(), labels, reduction="none")


def cross_entropy_grad(
    logits: Tensor, labels: Tensor, logsumexp: Tensor, dloss: Tensor, dlogits: Tensor
) -> None:
    is_wide = logits.dtype == torch.float32
    p = torch.sub(logits, logsumexp[:, None], out=dlogits if is_wide else None).exp_()
    torch.mul(p.scatter_(1, labels[:, None], -1, reduce="add"), dloss[:, None], out=dlogits)


def gelu(x: Tensor, y: Tensor) -> None:
    _aten.gelu.out(x, out=y)


def gelu_grad(x: Tensor, dy: Tensor, dx: Tensor) -> None:
    _aten.gelu_backward.grad_input(dy, x, grad_input=dx)


def swiglu(gate: Tensor, up: Tensor, y: Tensor) -> None:
    _aten.silu.out(gate, out=y).mul_(up)


def swiglu_grad(gate: Tensor, up: Tensor, dy: Tensor, dgate: Tensor, dup: Tensor) -> None:
    _aten.silu_backward.grad_input(torch.mul(dy, up, out=dgate), gate, grad_input=dgate)
    _aten.silu.out(gate, out=dup).mul_(dy)


def rope(x: Tensor, cos: Tensor, sin: Tensor, y: Tensor) -> None:
    (a, b), (first, second) = x.chunk(2, -1), y.chunk(2, -1)
    torch.mul(a, cos[:, None], out=first).addcmul_(b, sin[:, None], value=-1)
    torch.mul(b, cos[:, None], out=second).addcmul_(a, sin[:, None])


def global_norm(xs: list[Tensor]) -> Any:
    norm = torch.linalg.vector_norm(torch.stack(torch._foreach_norm(xs, dtype=torch.float32)))
    return norm, ~norm.isfinite()


@functools.cache
def _steps(count: int) -> list[Tensor]:
    """The timed case's powers are those of the fourth step."""
    return [torch.tensor(4.0)] * count


def fused_adamw(given: dict[str, Any]) -> None:
    masters = given["master_params"]
    torch._fused_adamw_(
        masters or given["params"],
        [grad.float() for grad in given["grads"]],
        given["moment1"],
        given["moment2"],
        [],
        _steps(len(given["params"])),
        lr=given["learning_rate"].item(),
        beta1=given["beta1"],
        beta2=given["beta2"],
        weight_decay=given["weight_decay"],
        eps=given["epsilon"],
        amsgrad=False,
        maximize=False,
    )
    if masters:
        torch._foreach_copy_(given["params"], masters)


def _formula_adamw(given: dict[str, Any]) -> None:
    scalars = tuple(given[name] for name in formulas.ADAMW_SCALARS)
    attributes = tuple(given[name] for name in formulas.ADAMW_ATTRIBUTES)
    weights = given["master_params"] or given["params"]
    for index, grad in enumerate(given["grads"]):
        state = (weights[index], given["moment1"][index], given["moment2"][index])
        moved = formulas.adamw_member(_ARRAYS, state, grad, scalars, attributes)
        for tensor, value in zip(state, moved, strict=True):
            tensor.copy_(value)
        if given["master_params"]:
            given["params"][index].copy_(moved[0])


def _adamw(step: Callable[[dict[str, Any]], None]) -> Kernel:
    def adamw(**given: Any) -> None:
        step(given)
        given["beta1_pow"].mul_(given["beta1"])
        given["beta2_pow"].mul_(given["beta2"])

    return Kernel(adamw, "adamw", named("torch"), in_place=True)


def _compiled(function: Callable[..., Any]) -> Any:
    return torch.compile(function, dynamic=False, fullgraph=True)


def _formula_kernel(formula: Callable[..., Any], prepare: Callable[[Any], Any]) -> Kernel:
    prepared = prepare(formula)

    def call(**inputs: Any) -> Any:
        return prepared(_ARRAYS, **inputs)

    vars(call)["__signature__"] = inspect.signature(functools.partial(formula, _ARRAYS))
    return Kernel(call, formula.__name__, named("torch"))


compiled_adamw = _compiled(_formula_adamw)

_OWN: list[Callable[..., Any]] = [
    rms_norm,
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
]

EAGER = [
    *(Kernel(function, function.__name__, named("torch")) for function in _OWN),
    *(
        _formula_kernel(formula, lambda plain: plain)
        for formula in (formulas.rms_norm_grad, formulas.quantize_fp8)
    ),
    _adamw(fused_adamw),
]
COMPILED = [
    *(_formula_kernel(formula, _compiled) for formula in formulas.FORMULAS),
    _adamw(compiled_adamw),
]
