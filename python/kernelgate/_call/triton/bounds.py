from typing import Any

import numpy as np

from ..verdicts import OutOfBoundsError
from .wrapping import Method


class Bounds:
    """A load or a store that leaves its tensor would otherwise end the process."""

    def __init__(self) -> None:
        self._kernel = ""
        self._extents: dict[str, tuple[int, int]] = {}

    def launch(self, original: Method, executor: Any, *args: Any, **kwargs: Any) -> Any:
        self._kernel = executor.fn.__name__
        self._extents = {}
        for name, value in (dict(zip(executor.arg_names, args, strict=False)) | kwargs).items():
            if hasattr(value, "untyped_storage"):
                storage = value.untyped_storage()
                self._extents[name] = storage.data_ptr(), storage.data_ptr() + storage.nbytes()
        return original(executor, *args, **kwargs)

    def load(self, original: Method, builder: Any, pointers: Any, mask: Any, *others: Any) -> Any:
        self._check("load", pointers.data, mask.data)
        return original(builder, pointers, mask, *others)

    def store(
        self, original: Method, builder: Any, pointers: Any, value: Any, mask: Any, *others: Any
    ) -> Any:
        self._check("store", pointers.data, mask.data)
        return original(builder, pointers, value, mask, *others)

    def _check(self, access: str, pointers: Any, mask: Any) -> None:
        """A block that lies in no argument at all may come from a table of pointers."""
        active = pointers[np.broadcast_to(mask, pointers.shape).astype(bool)]
        if active.size == 0:
            return
        low, high = int(active.min()), int(active.max())
        if any(start <= low and high < end for start, end in self._extents.values()):
            return
        inside = {
            name: (active >= start) & (active < end) for name, (start, end) in self._extents.items()
        }
        name = next((name for name, lanes in inside.items() if lanes.any()), None)
        if name is not None and not np.any(list(inside.values()), axis=0).all():
            side = "before the start" if low < self._extents[name][0] else "past the end"
            raise OutOfBoundsError(f"out of bounds: a {access} {side} of {name} in {self._kernel}")
