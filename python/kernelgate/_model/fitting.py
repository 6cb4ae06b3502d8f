"""Whether a tensor of the model's can stand in the place of one of the reference's."""

import functools
from typing import Any

import torch

from .store import Slot, Store

# A score to which this much is added has no weight left.
_MASKED = -1e4


def _is_additive_mask(tensor: Any) -> bool:
    return tensor.is_floating_point() and bool(((tensor == 0) | (tensor <= _MASKED)).all())


def is_structural(tensor: Any) -> bool:
    """Whether it is a mask or an index, which no rounding has touched."""
    if not tensor.is_floating_point():
        return not tensor.is_complex()
    wide = tensor if tensor.itemsize > 1 else tensor.float()
    return _is_additive_mask(wide) or bool(((wide == 0) | (wide == 1)).all())


def are_far_apart(slot: Slot, tensor: Any) -> bool:
    """So far that they cannot be roundings of one value."""
    if not slot.is_float or slot.values.is_equal_to(tensor):
        return False
    plain = tensor.detach().cpu().double()
    return bool((slot.values.load().double() - plain).norm() > plain.norm() / 4)


def mask_the_same(slot: Slot, tensor: Any) -> bool:
    """As two masks do of which one has infinities, and the other the lowest number."""
    if not slot.is_float or tensor.itemsize == 1 or not _is_additive_mask(tensor):
        return False
    fast = slot.values.load()
    return _is_additive_mask(fast) and torch.equal(fast == 0, tensor.cpu() == 0)


class Fitter:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._widened = functools.cache(self._widen)

    def fitted(self, slot: Slot | None, tensor: Any) -> Slot | None:
        """The model's slot in the type of the reference's tensor, if that loses nothing."""
        if slot is None or slot.values.shape != tuple(tensor.shape):
            return None
        fast, plain = slot.values.dtype, tensor.dtype
        if fast == plain:
            return slot
        is_alike = slot.is_float == plain.is_floating_point and torch.bool not in (fast, plain)
        return self._widened(slot, plain) if is_alike and fast.itemsize < plain.itemsize else None

    def _widen(self, slot: Slot, dtype: Any) -> Slot:
        values = self.store.put(slot.values.load().to(dtype))
        gradient = slot.gradient and self.store.put(slot.gradient.load().to(dtype))
        return Slot(values, slot.requires_grad, gradient)

    def constant(self, tensor: Any) -> Slot:
        return Slot(self.store.put(tensor))
