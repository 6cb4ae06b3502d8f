"""Which calls of a recognised module go to our kernels. PyTorch takes the others."""

import torch
from torch import Tensor, nn

TYPES = (torch.bfloat16, torch.float16, torch.float32)

# Below this, the cost of calling an operator that is registered from Python outweighs the gain.
FEWEST_ELEMENTS = 2**18


def is_eager() -> bool:
    """A compiler can fuse the original operations, and torch.func cannot differentiate ours."""
    return not (
        torch.compiler.is_compiling()
        or torch.jit.is_tracing()
        or torch._C._are_functorch_transforms_active()
    )


def is_plain(tensor: Tensor) -> bool:
    return bool(
        type(tensor) in (Tensor, nn.Parameter)
        and tensor.dtype in TYPES
        and (tensor.is_cpu or tensor.is_cuda)
        and tensor.layout == torch.strided
        and not tensor.is_nested
    )


def is_worth_a_kernel(tensor: Tensor) -> bool:
    return is_plain(tensor) and tensor.numel() >= FEWEST_ELEMENTS
