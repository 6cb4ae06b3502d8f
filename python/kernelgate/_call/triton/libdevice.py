"""In the interpreter, libdevice's functions have no bodies."""

import functools
import importlib
import inspect
import math
from typing import Any
from unittest import mock

import numpy as np

from .wrapping import Method

_IN_NUMPY = (
    "sqrt",
    "exp",
    "exp2",
    "expm1",
    "log",
    "log2",
    "log1p",
    "sin",
    "cos",
    "tanh",
    "pow",
    "rint",
)
_LIBDEVICE: dict[str, Method] = {
    **{name: getattr(np, name) for name in _IN_NUMPY},
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "erf": np.vectorize(math.erf, otypes=[np.float64]),
}


class Libdevice:
    """Each function is computed in f64, and rounded once."""

    def __init__(self, interpreter: Any) -> None:
        self._interpreter = interpreter
        self._stubs = importlib.import_module("triton.language.extra.libdevice")
        self.functions = {
            name: functools.partial(self._apply, formula) for name, formula in _LIBDEVICE.items()
        }

    def _apply(self, formula: Method, *operands: Any) -> Any:
        interpreter = self._interpreter
        tensors = [interpreter.interpreter_semantic.to_tensor(operand) for operand in operands]
        like = max(tensors, key=lambda tensor: tensor.handle.data.size)
        wide = formula(*(tensor.to(interpreter.tl.float64).handle.data for tensor in tensors))
        handle = interpreter.TensorHandle(wide, interpreter.tl.float64)
        shaped = like.to(interpreter.tl.float64).type
        return interpreter.tl.tensor(handle, shaped).to(tensors[0].dtype)

    def launch(self, original: Method, executor: Any, *args: Any, **kwargs: Any) -> Any:
        """Only for this launch, since a kernel that compiles for a GPU needs the real ones.

        The kernel's module may have imported them by name.
        """
        names = executor.fn.__globals__
        imported = {
            name: names[name]
            for name, value in names.items()
            if inspect.isfunction(value)
            and (value.__module__ or "").endswith(".libdevice")
            and value.__name__ in self.functions
        }
        names.update({name: self.functions[value.__name__] for name, value in imported.items()})
        try:
            with mock.patch.dict(vars(self._stubs), self.functions):
                return original(executor, *args, **kwargs)
        finally:
            names.update(imported)
