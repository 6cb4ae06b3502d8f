"""Turns a user's callables into the kernels of an operator."""

from collections.abc import Mapping
from typing import Any

from .. import _core
from .._call.bound_call import AnyKernel
from .._call.defined_kernel import DefinedKernel
from .._call.frameworks import Framework, on_device
from .._call.inference import infer_framework
from .._call.kernel import Kernel
from .._define.definition import Definition
from .engine import Functions
from .options import each
from .subjects import Function, is_module, plain


def framework_for(function: Function, op: str | Definition, options: Mapping[str, Any]) -> str:
    is_torchs = isinstance(op, Definition) or is_module(function) or plain(function) is not function
    return str(options.get("framework") or ("torch" if is_torchs else infer_framework(function)))


def _kernel_of(
    function: Function, op: str | Definition, framework: Framework, options: Mapping[str, Any]
) -> AnyKernel:
    if is_module(function):
        from .._define.modules import function_for

        function = function_for(function, op)
    unchecked = list(map(str, each("unchecked", options.get("unchecked"))))
    if isinstance(op, str):
        in_place = options.get("in_place", False)
        return Kernel(plain(function), op, framework, in_place=in_place, unchecked=unchecked)
    if "in_place" in options:
        raise TypeError("in_place is for built-in operators; a reference changes its own inputs")
    return DefinedKernel(op, plain(function), framework, unchecked)


def _with_backward(name: str, kernel: Kernel) -> dict[str, list[AnyKernel]]:
    if kernel.framework.name != "torch" or kernel.in_place:
        raise _core.Error("backward on a built-in operator needs PyTorch, and no in_place")
    from .._define import backward

    op = kernel.op.name
    if backward.is_self_adjoint(op):
        adjoint = Kernel(backward.adjoint_of(kernel), op, kernel.framework)
        return {name: [kernel], f"{name[:55]}_backward": [adjoint]}
    function = backward.called_as_defined(kernel)
    both_passes = DefinedKernel(backward.definition_of(op), function, kernel.framework)
    return {name: [kernel, both_passes]}


def functions_for(
    task: _core.Task,
    callables: Mapping[str, Function],
    op: str | Definition,
    options: Mapping[str, Any],
) -> Functions:
    """`callables` are by the names of their backends, and `options` has the framework."""
    framework = on_device(options["framework"], str(options.get("device", "cpu")))
    functions = Functions({})
    for name, function in callables.items():
        kernel = _kernel_of(function, op, framework, options)
        if isinstance(kernel, Kernel) and options.get("backward"):
            functions.backends |= _with_backward(name, kernel)
        else:
            functions.backends[name] = [kernel]
    if task == _core.Task.compare and len(functions.backends) != len(callables):
        raise _core.Error(f"compare cannot time the backward pass of {op}")
    if isinstance(op, Definition) and task == _core.Task.bench:
        its_device = on_device("torch", str(options.get("device", "cpu")))
        reference = DefinedKernel(op, op._interface.reference, its_device)
        functions.peers["pytorch"] = [reference]
    return functions
