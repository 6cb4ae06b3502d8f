"""Where the interpreter raises, and a GPU would not."""

import warnings
from typing import Any

import numpy as np

from .wrapping import Method


def launch_with_typed_numbers(
    interpreter: Any, original: Method, executor: Any, *args: Any, **kwargs: Any
) -> Any:
    """A float that is no constant is a scalar of f32. An annotation gives a number 64 bits."""

    def typed(name: str, value: Any) -> Any:
        is_wide = str(executor.fn.__annotations__.get(name)).endswith("64")
        is_number = isinstance(value, float) or (type(value) is int and is_wide)
        if not is_number or name in executor.constexprs:
            return value
        kind = f"{'float' if isinstance(value, float) else 'int'}{64 if is_wide else 32}"
        dtype, data = getattr(interpreter.tl, kind), np.array([value], kind)
        return interpreter.tl.tensor(interpreter.TensorHandle(data, dtype), dtype)

    positional = [*map(typed, executor.arg_names, args), *args[len(executor.arg_names) :]]
    return original(
        executor, *positional, **{name: typed(name, arg) for name, arg in kwargs.items()}
    )


def launch_with_plain_errors(original: Method, executor: Any, *args: Any, **kwargs: Any) -> Any:
    """The interpreter wraps an exception once for each function that it passes."""
    try:
        return original(executor, *args, **kwargs)
    except Exception as error:
        cause: BaseException = error
        while cause.__cause__ is not None:
            cause = cause.__cause__
        if str(cause) == "Unsupported data type":
            raise NotImplementedError("Triton's interpreter has no atomics for this type") from None
        raise cause from None


def extreme(original: Method, reduction: Any, values: Any, **reducers: Method | None) -> Any:
    """NumPy warns or raises where every value is NaN."""

    def index_of(data: Any, **options: Any) -> Any:
        is_all_nan = np.isnan(data).all(axis=options["axis"], keepdims=True)
        return find_index(np.where(is_all_nan, 0, data), **options)

    find_index: Any = reducers.get("idx_reduce_op")
    if find_index is not None:
        reducers["idx_reduce_op"] = index_of
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return original(reduction, values, **reducers)
