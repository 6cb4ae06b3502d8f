"""Follows autocast, which runs some of PyTorch's operators in f32 on some devices."""

import torch
from torch import Tensor

# Autocast's only policy for these operators is f32. PyTorch says on which devices it has one.
_IN_F32 = {
    (name.partition(".")[0], device.lower())
    for name in ("layer_norm", "rms_norm", "softmax.int", "log_softmax.int", "pow.Tensor_Scalar")
    for device in ("CPU", "CUDA")
    if torch._C._dispatch_has_kernel_for_dispatch_key(f"aten::{name}", f"Autocast{device}")
}


def autocast_input(namesake: str, input: Tensor) -> Tensor:
    """The input as autocast would pass it to PyTorch's operator of that name."""
    device = input.device.type
    widens = (namesake, device) in _IN_F32 and torch.is_autocast_enabled(device)
    return input.float() if widens and input.dtype in (torch.float16, torch.bfloat16) else input
