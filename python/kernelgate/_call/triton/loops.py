"""The interpreter counts a loop in Python's ints. Times a 32-bit stride, such a count wraps even
where a GPU counts in 64 bits."""

import contextlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from .wrapping import Method


def launch_with_wide_counts(
    interpreter: Any, original: Method, executor: Any, *args: Any, **kwargs: Any
) -> Any:
    language = interpreter.tl

    def counted(*bounds: Any) -> Iterable[Any]:
        # Triton 3.6 converts a bound in a way that NumPy 2.4 refuses.
        counts = range(
            *(b.handle.data.item() if isinstance(b, language.tensor) else b for b in bounds)
        )
        if not any(isinstance(b, language.tensor) and b.dtype.is_int64() for b in bounds):
            return counts
        handles = (
            interpreter.TensorHandle(np.array([count], np.int64), language.int64)
            for count in counts
        )
        return (language.tensor(handle, language.int64) for handle in handles)

    # The interpreter's own `range` serves tl.range.
    with contextlib.ExitStack() as stack:
        for names in (executor.fn.__globals__, vars(interpreter)):
            if "range" not in names:
                names["range"] = counted
                stack.callback(names.pop, "range")
        return original(executor, *args, **kwargs)
