"""Whether a definition is judged: its reference passes as a kernel, and wrong results fail."""

from collections.abc import Callable
from typing import Any

import kernelgate
import torch
from kernelgate import _core
from kernelgate._run.engine import run
from kernelgate._run.kernels import functions_for
from kernelgate._run.keywords import engine_options
from kernelgate._run.options import set_options
from torch.utils._pytree import tree_map_only


def _zeros(tensor: Any) -> Any:
    return torch.zeros_like(tensor)


def _five_percent_off(tensor: Any) -> Any:
    """An integer is off by one in every 20th element."""
    if tensor.dtype == torch.float4_e2m1fn_x2:
        return _five_percent_off(tensor.view(torch.uint8)).view(tensor.dtype)
    if tensor.is_floating_point():
        return (tensor.double() * 1.05).to(tensor.dtype)
    is_off = torch.arange(tensor.numel()).view(tensor.shape) % 20 == 0
    return (tensor.long() ^ is_off).to(tensor.dtype)


def _spoiled(op: kernelgate.Definition, spoil: Callable[[Any], Any]) -> Callable[..., object]:
    def kernel(*args: Any, **kwargs: Any) -> object:
        returned = op._interface.reference(*args, **kwargs)
        if returned is None:
            for tensor in args:
                if torch.is_tensor(tensor) and tensor._version > 0:
                    tensor.copy_(spoil(tensor))
        return tree_map_only(torch.Tensor, spoil, returned)

    return kernel


def shortfall(op: kernelgate.Definition, profile: str = "smoke") -> str:
    """Why it is not judged; empty if it is. The three kernels share each case's reference."""
    kernels = {
        "own": op._interface.reference,
        "zeros": _spoiled(op, _zeros),
        "off": _spoiled(op, _five_percent_off),
    }
    keywords = {"framework": "torch", "profile": profile, "dtype": op._interface.usual_dtypes[0]}
    options = engine_options(_core.Command.verify, op, keywords)
    set_options(options, op=op.name)
    task = _core.Task.probe
    results = run(task, options, functions_for(task, kernels, op, keywords), repr)
    verdicts = {name: [c for c in results.cases if c.backend == name] for name in kernels}
    if failed := [case for case in results.failures if case.backend == "own"]:
        return f"its own reference fails {failed[0].id}: {failed[0].message}"
    if not any(case.verdict == "pass" for case in verdicts["own"]):
        return f"no case passes: {verdicts['own'][0].message}"
    missed = [n for n in ("zeros", "off") if not any(c.verdict == "fail" for c in verdicts[n])]
    return f"not caught: {', '.join(missed)}" if missed else ""
