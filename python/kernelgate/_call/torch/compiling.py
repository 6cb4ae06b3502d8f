"""Makes sure that what is judged of a function under torch.compile is its compiled code."""

import contextlib
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence

import torch
import torch._dynamo
from torch._dynamo.exc import FailOnRecompileLimitHit

from ..._core import Tensor
from ..verdicts import OutOfTimeError

# The rest of a budget goes to the cases that the compiled code serves.
_SHARE_FOR_COMPILING = 0.7
# Dynamo compiles for the first shape, and at the second for sizes that vary.
_SHAPES_OF_EACH_TYPE = 2


class Allowance:
    """Says which calls of a sweep may compile. However slow that is, each type gets its turn."""

    def __init__(self, budget: float) -> None:
        self._until = time.monotonic() + _SHARE_FOR_COMPILING * budget
        self._shapes: dict[object, set[object]] = defaultdict(set)

    def admits(self, op: str, tensors: Sequence[Tensor]) -> bool:
        shapes = self._shapes[op, frozenset(tensor.dtype for tensor in tensors)]
        shapes.add(tuple(tuple(tensor.shape) for tensor in tensors))
        return len(shapes) <= _SHAPES_OF_EACH_TYPE or time.monotonic() < self._until


def _forget_compiled_code() -> None:
    if torch._dynamo.convert_frame.input_codes.seen:
        torch.compiler.reset()


@contextlib.contextmanager
def never_eager() -> Iterator[None]:
    """After eight compilations of a function, Dynamo would run it eagerly, and for good."""
    _forget_compiled_code()
    try:
        with torch._dynamo.config.patch(
            recompile_limit=sys.maxsize,
            accumulated_recompile_limit=sys.maxsize,
            fail_on_recompile_limit_hit=True,
            suppress_errors=False,
        ):
            yield
    finally:
        # What the sweep has compiled would count against the user's own limit.
        _forget_compiled_code()


@contextlib.contextmanager
def one_call(may_compile: bool) -> Iterator[None]:
    try:
        with (
            contextlib.nullcontext()
            if may_compile
            else torch.compiler.set_stance("fail_on_recompile")
        ):
            yield
    except FailOnRecompileLimitHit:
        raise OutOfTimeError("the function's own recompile_limit was reached") from None
    except RuntimeError as error:
        if may_compile or "'fail_on_recompile'" not in str(error):
            raise
        raise OutOfTimeError("the budget had no room for another compilation") from None
