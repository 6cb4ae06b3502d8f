"""What a run is about: the operator, and the kernels that a user's callables are for it."""

import re
import sys
from collections.abc import Callable, Mapping
from typing import Any

from .. import _core
from .._call.frameworks import named
from .._call.inference import infer_framework
from .._call.kernel import AnyKernel, Kernel
from .._define.definition import Definition, define, kernel_for
from .engine import Functions
from .options import each

Function = Callable[..., object]
_OPTIONS_OF_DEFINE = ("inputs", "dims", "allow")


def is_module(function: object) -> bool:
    return "torch" in sys.modules and isinstance(function, sys.modules["torch"].nn.Module)


def _plain(function: Function) -> Function:
    if "torch" not in sys.modules:
        return function
    from .._call.torch.callables import plain_function

    return plain_function(function)


def name_of(function: Any, otherwise: str) -> str:
    """What its user may call it."""
    if _plain(function) is not function:
        from .._call.torch.callables import autograd_class_of, operator_of

        owner = autograd_class_of(function)
        return (
            f"{owner.__name__}.apply"
            if owner
            else f"torch.ops.{operator_of(function).overloadpacket}"
        )
    name: str = getattr(function, "__name__", "module" if is_module(function) else "")
    return name if name.isidentifier() else otherwise


def operator_of(
    op: object, function: Function, options: dict[str, Any]
) -> tuple[str | Definition, dict[str, str]]:
    """Takes the options of `define` out, and adds those that a module implies.

    Also gives the arguments that name the operator in a replay.
    """
    defining = {key: options.pop(key) for key in _OPTIONS_OF_DEFINE if key in options}
    if "reference" not in options:
        if isinstance(op, Definition) and "backward" in options:
            defining["backward"] = True
        if defining:
            raise TypeError(
                f"{next(iter(defining))} is an option of define, and goes with reference="
            )
        if not isinstance(op, str | Definition):
            raise TypeError(
                f"op is one operator's name or a Definition, not {op!r}"
                "; a function goes in reference="
            )
        if isinstance(op, Definition):
            return op, {"op": "op"}
        built_in = _core.operator(op)
        if is_module(function):
            from .._define.modules import imply_cases

            imply_cases(function, built_in, options)
        return built_in.name, {"op": repr(built_in.name)}
    if op is not None:
        raise TypeError("give op or reference, and not both")
    defining |= {key: options.pop(key) for key in ("backward", "attributes") if key in options}
    reference = options.pop("reference")
    # Tensors and functions are left to the user's own variables.
    name = "reference" if is_module(reference) else name_of(reference, "reference")
    spelled = {"reference": name} | {
        key: key if re.search(r"tensor\(|<", repr(value)) else repr(value)
        for key, value in defining.items()
    }
    if is_module(function):
        from .._define.modules import define_for

        return define_for(function, reference, defining, options), spelled
    return define(reference, **defining), spelled


def framework_for(function: Function, op: str | Definition, options: Mapping[str, Any]) -> str:
    is_torchs = (
        isinstance(op, Definition) or is_module(function) or _plain(function) is not function
    )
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
            _plain(function),
            op,
            named(framework),
            in_place=in_place,
            on_gpu=on_gpu,
            unchecked=unchecked,
        )
    if "in_place" in options:
        raise TypeError("in_place is for built-in operators; a reference changes its own inputs")
    return kernel_for(op, _plain(function), framework, on_gpu, unchecked)


def _with_backward(name: str, kernel: Kernel) -> dict[str, list[AnyKernel]]:
    if kernel.framework.name != "torch" or kernel.in_place:
        raise _core.Error("backward on a built-in operator needs PyTorch, and no in_place")
    from .._define import backward

    op = kernel.op.name
    if backward.is_self_adjoint(op):
        adjoint = Kernel(backward.adjoint_of(kernel), op, kernel.framework, on_gpu=kernel.on_gpu)
        return {name: [kernel], f"{name[:55]}_backward": [adjoint]}
    function = backward.called_as_defined(kernel)
    return {name: [kernel, kernel_for(backward.definition_of(op), function, on_gpu=kernel.on_gpu)]}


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
        reference = kernel_for(op, op._interface.reference, on_gpu=functions.on_gpu)
        functions.peers["pytorch"] = [reference]
    return functions
