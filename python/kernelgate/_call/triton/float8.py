"""The interpreter's casts to fp8 lose a carry into the exponent, and it reads a NaN as a number."""

from typing import Any

import ml_dtypes
import numpy as np

from .wrapping import Method

_TYPES = {
    "fp8e4nv": ml_dtypes.float8_e4m3fn,
    "fp8e5": ml_dtypes.float8_e5m2,
    "fp8e4b8": ml_dtypes.float8_e4m3fnuz,
    "fp8e5b16": ml_dtypes.float8_e5m2fnuz,
    "bf16": ml_dtypes.bfloat16,
}


def cast(
    interpreter: Any, original: Method, builder: Any, source: Any, target: Any, rounding: Any
) -> Any:
    """To nearest even, and saturating, as a GPU's conversion is."""
    names = source.dtype.scalar.name, target.scalar.name
    is_to_zero = rounding == interpreter._ir.ROUNDING_MODE.RTZ
    if is_to_zero or not any(name.startswith("fp8") and name in _TYPES for name in names):
        return original(builder, source, target, rounding)
    values = source.data.view(_TYPES.get(names[0], source.data.dtype)).astype(np.float32)
    held = interpreter._get_np_dtype(target)
    if names[1].startswith("fp8"):
        largest = float(ml_dtypes.finfo(_TYPES[names[1]]).max)  # type: ignore[no-untyped-call]
        values = values.clip(-largest, largest)
    return interpreter.TensorHandle(
        values.astype(_TYPES.get(names[1], held)).view(held), target.scalar
    )
