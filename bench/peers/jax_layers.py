"""JAX on the language-model operators, each compiled whole by jax.jit."""

import functools
from typing import Any

import formulas
import jax
from jax import numpy as jnp
from kernelgate._call.frameworks import named
from kernelgate._call.kernel import Kernel

_ARRAYS = formulas.Arrays(
    jnp,
    cast=lambda x, dtype: x.astype(dtype),
    rsqrt=jax.lax.rsqrt,
    erf=jax.lax.erf,
    sigmoid=jax.nn.sigmoid,
    softmax=jax.nn.softmax,
    logsumexp=lambda x: jax.nn.logsumexp(x, -1),
    largest=lambda x: x.max(-1, keepdims=True),
    take=lambda x, index: jnp.take_along_axis(x, index, -1),
)


@functools.partial(jax.jit, static_argnames="attributes", donate_argnames="state")
def _step(state: dict[str, Any], grads: Any, scalars: Any, attributes: tuple[float, ...]) -> Any:
    has_masters = bool(state["master_params"])
    members = zip(
        state["master_params"] or state["params"], state["moment1"], state["moment2"], strict=True
    )
    moved = [
        formulas.adamw_member(_ARRAYS, member, grad, scalars, attributes)
        for member, grad in zip(members, grads, strict=True)
    ]
    weights, moment1, moment2 = map(list, zip(*moved, strict=True))
    return {
        "params": [w.astype(grad.dtype) for w, grad in zip(weights, grads, strict=True)],
        "master_params": weights if has_masters else [],
        "moment1": moment1,
        "moment2": moment2,
    }


class Adamw:
    """Calls on the same buffers go on from the last one's state, whose buffers they then reuse."""

    def __init__(self) -> None:
        self.started_from: Any = None
        self.state: dict[str, Any] = {}

    def __call__(self, **given: Any) -> Any:
        first = given["params"][0]
        if (
            place := (first.unsafe_buffer_pointer(), first.shape, first.dtype)
        ) != self.started_from:
            self.started_from = place
            names = ("params", "master_params", "moment1", "moment2")
            self.state = {name: list(map(jnp.copy, given[name])) for name in names}
        scalars = tuple(given[name] for name in formulas.ADAMW_SCALARS)
        attributes = tuple(given[name] for name in formulas.ADAMW_ATTRIBUTES)
        self.state = _step(self.state, given["grads"], scalars, attributes)
        return {f"{name}_out": arrays for name, arrays in self.state.items()}


KERNELS = [
    *(
        Kernel(jax.jit(functools.partial(formula, _ARRAYS)), formula.__name__, named("jax"))
        for formula in formulas.FORMULAS
    ),
    Kernel(Adamw(), "adamw", named("jax")),
]
