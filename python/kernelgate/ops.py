"""Our kernels, on the memory of NumPy, PyTorch or Paddle tensors: a function for each operator."""

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from . import _core
from ._call.frameworks import framework_of
from ._call.library import input_tensors, run
from ._call.signatures import signature_of


def _function_for(op: _core.Operator) -> Callable[..., Any]:
    signature = signature_of(op)

    def function(*args: Any, **kwargs: Any) -> Any:
        try:
            bound = signature.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{error}, in a call of {op.name}{signature}") from None
        results = run(op, dict(bound.arguments))
        inputs = input_tensors(op, bound.arguments)
        if any(framework_of(tensor).is_recorded(tensor) for tensor in inputs):
            warnings.warn(
                f"kernelgate.ops.{op.name} records no gradient, though an input requires one. "
                "Detach that input, or in PyTorch use kernelgate.torch",
                stacklevel=2,
            )
        return results if len(results) > 1 else results[0]

    function.__name__ = function.__qualname__ = op.name
    function.__doc__ = f"Returns {', '.join(spec.name for spec in op.outputs)}."
    vars(function)["__signature__"] = signature
    return function


__all__ = _core.library_operators()
globals().update({name: _function_for(_core.operator(name)) for name in __all__})

if TYPE_CHECKING:
    # An installed package has ops.pyi, with each function's own signature.
    def __getattr__(op: str) -> Callable[..., Any]: ...
