"""Turns a user's callables into the kernels of an operator."""

import re
from collections.abc import Mapping
from typing import Any

from .. import _core
from .._call.bound_call import AnyKernel
from .._call.defined_kernel import DefinedKernel
from .._call.frameworks import named
from .._call.inference import infer_framework
from .._call.kernel import Kernel
from .._define.definition import Definition
from .engine import Functions
from .options import each
from .subjects import Function, is_module, plain


def framework_for(function: Function, op: str | Definition, options: Mapping[str, Any]) -> str:
    is_torchs = isinstance(op, Definition) or is_module(function) or plain(function) is not function
    return str(options.get("framework") or ("torch" if is_torchs else infer_framework(function)))


def _device_in(options: Mapping[str, Any]) -> tuple[bool, int | None]:
    """Whether it is a GPU, and which one if it says."""
    device = options.get("device", "cpu")
    match = re.fullmatch(r"cpu|(cuda)(?::([0-9]+))?", str(device))
    if match is None:
        raise _core.Error(f"device must be 'cpu', 'cuda' or such as 'cuda:1', not {device!r}")
    return bool(match[1]), None if match[2] is None else int(match[2])


def _kernel_of(
    function: Function, op: str | Definition, on_gpu: bool, options: Mapping[str, Any]
) -> AnyKernel:
    framework = options["framework"]
    if on_gpu and framework == "numpy":
        raise _core.Error("numpy has no tensors on a GPU")
    if is_module(function):
        from .._define.modules import function_for

        function = function_for(function, op)
    unchecked = list(map(str, each("unchecked", options.get("unchecked"))))
    if isinstance(op, str):
        in_place = options.get("in_place", False)
        return Kernel(
            plain(function),
            op,
            named(framework),
            in_place=in_place,
            on_gpu=on_gpu,
            unchecked=unchecked,
        )
    if "in_place" in options:
        raise TypeError("in_place is for built-in operators; a reference changes its own inputs")
    return DefinedKernel(op, plain(function), framework, on_gpu, unchecked)


def _with_backward(name: str, kernel: Kernel) -> dict[str, list[AnyKernel]]:
    if kernel.framework.name != "torch" or kernel.in_place:
        raise _core.Error("backward on a built-in operator needs PyTorch, and no in_place")
    from .._define import backward

    op = kernel.op.name
    if backward.is_self_adjoint(op):
        adjoint = Kernel(backward.adjoint_of(kernel), op, kernel.framework, on_gpu=kernel.on_gpu)
        return {name: [kernel], f"{name[:55]}_backward": [adjoint]}
    function = backward.called_as_defined(kernel)
    both_passes = DefinedKernel(backward.definition_of(op), function, on_gpu=kernel.on_gpu)
    return {name: [kernel, both_passes]}


def functions_for(
    task: _core.Task,
    callables: Mapping[str, Function],
    op: str | Definition,
    options: Mapping[str, Any],
) -> Functions:
    """`callables` are by the names of their backends, and `options` has the framework."""
    on_gpu, gpu = _device_in(options)
    functions = Functions({}, gpu=gpu)
    for name, function in callables.items():
        kernel = _kernel_of(function, op, on_gpu, options)
        if isinstance(kernel, Kernel) and options.get("backward"):
            functions.backends |= _with_backward(name, kernel)
        else:
            functions.backends[name] = [kernel]
    if task == _core.Task.compare and len(functions.backends) != len(callables):
        raise _core.Error(f"compare cannot time the backward pass of {op}")
    if isinstance(op, Definition) and task == _core.Task.bench:
        reference = DefinedKernel(op, op._interface.reference, on_gpu=functions.on_gpu)
        functions.peers["pytorch"] = [reference]
    return functions
