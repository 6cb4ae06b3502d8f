"""What PyTorch's cross_entropy does beyond our kernels' contract.

These are operators, so that torch.compile does not meet their branches on a tensor's values.
"""

import torch
from torch import Tensor

from ._guards import UNSAFE_TO_CAPTURE, is_capturing, refuse_forward_mode

_ops = torch.ops.kernelgate

# Up to here, rounding a logsumexp to f32 changes the probabilities by less than 1e-5 of themselves.
_LARGEST_ACCURATE_LOGSUMEXP = 256


@torch.library.custom_op("kernelgate::checked_labels", mutates_args=())
def checked_labels(target: Tensor, classes: int, ignore_index: int) -> Tensor:
    """The labels in int64. One that is out of range fails as it does in PyTorch."""
    labels = target.to(torch.int64, copy=True, memory_format=torch.contiguous_format)
    outside = ((labels < 0) | (labels >= classes)) & (labels != ignore_index)
    if not labels.is_cpu:
        torch._assert_async(~outside.any(), "A target of cross_entropy is out of bounds.")
    elif outside.any():
        raise IndexError(f"Target {labels[outside][0].item()} is out of bounds.")
    return labels


@checked_labels.register_fake
def _(target: Tensor, classes: int, ignore_index: int) -> Tensor:
    return target.new_empty(target.shape, dtype=torch.int64)


@torch.library.custom_op(
    "kernelgate::cross_entropy_backward", mutates_args=(), tags=UNSAFE_TO_CAPTURE
)
def cross_entropy_backward(
    logits: Tensor,
    labels: Tensor,
    logsumexp: Tensor,
    dloss: Tensor,
    ignore_index: int,
    label_smoothing: float,
) -> Tensor:
    """cross_entropy_grad, redone with shifted logits in the rows whose logsumexp is too coarse."""
    attributes = {"ignore_index": ignore_index, "label_smoothing": label_smoothing}
    dlogits = _ops.cross_entropy_grad(logits, labels, logsumexp, dloss, **attributes)
    coarse = logsumexp.abs() > _LARGEST_ACCURATE_LOGSUMEXP
    # A CUDA graph cannot choose rows, so it redoes them all.
    rows = ... if is_capturing() else coarse
    if rows is ... or coarse.any():
        shifted = logits[rows] - logsumexp[rows].unsqueeze(-1)
        _, remainder = _ops.cross_entropy(shifted, labels[rows], **attributes)
        redone = _ops.cross_entropy_grad(
            shifted, labels[rows], remainder, dloss[rows], **attributes
        )
        dlogits[rows] = redone.to(dlogits.dtype)
    return dlogits


@cross_entropy_backward.register_fake
def _(logits: Tensor, *_: object) -> Tensor:
    return logits.new_empty(logits.shape)


refuse_forward_mode("cross_entropy_backward")
