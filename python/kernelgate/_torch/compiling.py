"""Makes sure that what is judged of a function under torch.compile is its compiled code."""

import contextlib
import sys
from collections.abc import Iterator

import torch
import torch._dynamo
from torch._dynamo.exc import FailOnRecompileLimitHit

from .._verdicts import OutOfTimeError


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
