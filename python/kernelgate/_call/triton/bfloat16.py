"""The interpreter keeps bf16 as 16-bit integers. Left alone, it truncates on a cast, and adds,
multiplies and compares those integers."""

from typing import Any

import ml_dtypes
import numpy as np

from .wrapping import Method


class BFloat16:
    def __init__(self, interpreter: Any) -> None:
        self._interpreter = interpreter
        self._handle = interpreter.TensorHandle
        self._language = interpreter.tl

    def _holds_bits(self, value: Any) -> bool:
        # A comparison's result has booleans under its operands' type.
        return (
            isinstance(value, self._handle)
            and value.data.dtype == np.uint16
            and value.dtype.scalar.is_bf16()
        )

    def _widened(self, value: Any) -> Any:
        if not self._holds_bits(value):
            return value
        wide = value.data.view(ml_dtypes.bfloat16).astype(np.float32)
        return self._handle(wide, self._language.float32)

    def _rounded(self, data: Any) -> Any:
        bits = np.asarray(data).astype(ml_dtypes.bfloat16).view(np.uint16)
        return self._handle(bits, self._language.bfloat16)

    def constant(self, value: float) -> Any:
        """Triton 3.6 has none."""
        return self._rounded(np.array([value], np.float32))

    def cast(self, original: Method, builder: Any, source: Any, target: Any) -> Any:
        if target.scalar.is_bf16():
            return self._rounded(self._widened(source).data)
        if not source.dtype.scalar.is_bf16():
            return original(builder, source, target)
        data = self._widened(source).data.astype(self._interpreter._get_np_dtype(target))
        return self._handle(data, target.scalar)

    def arithmetic(self, original: Method, builder: Any, *operands: Any) -> Any:
        if not any(map(self._holds_bits, operands)):
            return original(builder, *operands)
        result = original(builder, *map(self._widened, operands))
        return self._rounded(result.data) if result.data.dtype == np.float32 else result

    def dot(self, original: Method, builder: Any, a: Any, b: Any, *others: Any) -> Any:
        return original(builder, self._widened(a), self._widened(b), *others)

    def sum(self, original: Method, reduction: Any, terms: Any) -> Any:
        if not self._holds_bits(terms.handle):
            return original(reduction, terms)
        wide = self._widened(terms.handle).data
        total = wide.sum(axis=reduction.axis, keepdims=reduction.keep_dims)
        return reduction.to_tensor(self._rounded(total).data, terms.dtype)
