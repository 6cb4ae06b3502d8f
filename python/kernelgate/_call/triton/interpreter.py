"""Triton's interpreter, brought nearer to a GPU for as long as the gate runs."""

import contextlib
import functools
import importlib
import os
import sys
from collections.abc import Callable, Iterator
from unittest import mock

from . import exceptions, float8, loops
from .bfloat16 import BFloat16
from .bounds import Bounds
from .libdevice import Libdevice
from .wrapping import Method, wrapped

_INTERPRETER = "triton.runtime.interpreter"


@contextlib.contextmanager
def as_on_a_gpu(on_launch: Callable[[], object]) -> Iterator[None]:
    def noted(launch: Method, *args: object, **kwargs: object) -> object:
        on_launch()
        return launch(*args, **kwargs)

    with contextlib.ExitStack() as patches:
        is_asked_for = os.environ.get("TRITON_INTERPRET") and "triton" in sys.modules
        if is_asked_for or _INTERPRETER in sys.modules:
            interpreter = importlib.import_module(_INTERPRETER)
            builder = interpreter.InterpreterBuilder
            bf16, libdevice, bounds = BFloat16(interpreter), Libdevice(interpreter), Bounds()
            patches.enter_context(
                mock.patch.object(builder, "get_bf16", bf16.constant, create=True)
            )
            typed_numbers = functools.partial(exceptions.launch_with_typed_numbers, interpreter)
            wide_counts = functools.partial(loops.launch_with_wide_counts, interpreter)
            wrappers: list[tuple[type, str, Method]] = [
                (builder, "cast_impl", bf16.cast),
                (builder, "create_fp_to_fp", functools.partial(float8.cast, interpreter)),
                (builder, "unary_op", bf16.arithmetic),
                (builder, "binary_op", bf16.arithmetic),
                (builder, "ternary_op", bf16.arithmetic),
                (builder, "create_fma", bf16.arithmetic),
                (builder, "create_dot", bf16.dot),
                (interpreter.ReduceOps, "sum", bf16.sum),
                (interpreter.GridExecutor, "__call__", bounds.launch),
                (interpreter.GridExecutor, "__call__", libdevice.launch),
                (interpreter.GridExecutor, "__call__", typed_numbers),
                (interpreter.GridExecutor, "__call__", wide_counts),
                (interpreter.GridExecutor, "__call__", exceptions.launch_with_plain_errors),
                (interpreter.GridExecutor, "__call__", noted),
                (interpreter.ReduceOps, "min_max", exceptions.extreme),
                (builder, "create_masked_load", bounds.load),
                (builder, "create_masked_store", bounds.store),
            ]
            for wrapper in wrappers:
                patches.enter_context(wrapped(*wrapper))
        yield
