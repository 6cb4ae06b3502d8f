"""Errors for the uses of an operator that would otherwise give a wrong result."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.utils._pytree import tree_leaves

# A registration lasts as long as its library.
_LIBRARY = torch.library.Library("kernelgate", "IMPL")

# The tags of an operator that reads a tensor on the host. Inductor keeps it out of CUDA graphs.
UNSAFE_TO_CAPTURE = (torch.Tag.cudagraph_unsafe,)


def is_capturing() -> bool:
    return bool(torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing())


def refuse_capture(name: str, host_value: str) -> None:
    if is_capturing():
        raise RuntimeError(
            f"kernelgate's {name} cannot be captured in a CUDA graph, as each replay would reuse "
            f"its {host_value} from the host. Call it outside the graph."
        )


def refuse_forward_mode(name: str) -> None:
    """PyTorch drops the tangents that reach a custom operator, so its derivative would be zero."""

    def register(key: str) -> None:
        kernel = torch.library.get_kernel(f"kernelgate::{name}", key)

        def guarded(keys: Any, *tensors: Any, **attributes: Any) -> Any:
            if forward_ad._current_level >= 0 and any(map(_has_tangent, tree_leaves(tensors))):
                raise NotImplementedError(
                    f"kernelgate's {name} has no forward-mode derivative; use PyTorch's own there"
                )
            return kernel.call_boxed(keys, *tensors, **attributes)

        _LIBRARY.impl(name, guarded, key, with_keyset=True)

    register("AutogradCPU")
    register("AutogradCUDA")


def _has_tangent(value: object) -> bool:
    return isinstance(value, Tensor) and forward_ad.unpack_dual(value).tangent is not None
