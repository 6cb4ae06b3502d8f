"""Our kernels, on the memory of NumPy, PyTorch or Paddle tensors: a function for each operator."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from . import _core
from ._arguments import members, problem_of, view_of, views, writable_view_of
from ._frameworks import framework_of
from ._signatures import signature_of


def _run(op: _core.Operator, arguments: dict[str, Any]) -> Any:
    problem = problem_of(op, arguments, view_of)
    tensors = [
        tensor for spec in op.inputs for tensor in members(op, spec, arguments.get(spec.name))
    ]
    framework = framework_of(tensors[0])
    gpu = framework.gpu_of(tensors[0])
    for spec in op.outputs:
        made = problem.infer(spec)
        if arguments.get(spec.name) is not None and (made or spec.is_list):
            continue
        new = [framework.empty(one.dtype, one.shape, None if one.on_host else gpu) for one in made]
        arguments[spec.name] = new if spec.is_list else next(iter(new), None)
    outputs = views(op, op.outputs, arguments, writable_view_of)

    if gpu is None:
        problem.run(outputs, None)
    else:
        for spec in op.outputs:
            tensors += members(op, spec, arguments[spec.name])
        if not {framework_of(tensor).gpu_of(tensor) for tensor in tensors} <= {gpu, None}:
            raise _core.Error(f"{op.name}: the tensors are on different GPUs")
        problem.run(outputs, (gpu, framework.stream_of(gpu)))
    results = tuple(arguments[spec.name] for spec in op.outputs)
    return results if len(results) > 1 else results[0]


def _function_for(op: _core.Operator) -> Callable[..., Any]:
    signature = signature_of(op)

    def function(*args: Any, **kwargs: Any) -> Any:
        try:
            bound = signature.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{error}, in a call of {op.name}{signature}") from None
        return _run(op, bound.arguments)

    function.__name__ = function.__qualname__ = op.name
    function.__doc__ = f"Returns {', '.join(spec.name for spec in op.outputs)}."
    vars(function)["__signature__"] = signature
    return function


__all__ = _core.library_operators()
globals().update({name: _function_for(_core.operator(name)) for name in __all__})

if TYPE_CHECKING:
    # An installed package has ops.pyi, with each function's own signature.
    def __getattr__(op: str) -> Callable[..., Any]: ...
