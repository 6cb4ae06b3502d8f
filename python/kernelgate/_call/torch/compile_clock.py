"""Keeps the time that torch.compile and Triton spend compiling out of a case's time limit."""

import contextlib
import sys
import time
from collections.abc import Iterator
from typing import Any
from unittest import mock

import torch._dynamo

from ..._core import pause_time_limit

_SECONDS_BETWEEN_NOTES = 10


class CompileClock:
    def __init__(self) -> None:
        # Inductor calls Triton's compiler inside its own.
        self._depth = 0
        self._started = 0.0
        self._seconds = 0.0
        self._noted = 0.0

    def start(self, *_: object) -> None:
        self._depth += 1
        if self._depth == 1:
            self._started = time.monotonic()
            pause_time_limit(True)

    def stop(self, *_: object) -> None:
        if self._depth == 1:
            self.end_call()
        self._depth = max(self._depth - 1, 0)

    def end_call(self) -> None:
        """A compiler that raises does not say that it has stopped."""
        if self._depth == 0:
            return
        self._depth = 0
        pause_time_limit(False)
        self._seconds += time.monotonic() - self._started
        if self._seconds >= self._noted + _SECONDS_BETWEEN_NOTES:
            self._noted = self._seconds
            print(f"kernelgate: {self._seconds:.0f} s have gone to compiling", file=sys.stderr)

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        handler = torch._dynamo.callback_handler
        with contextlib.ExitStack() as patches:
            for name, ours in (("start_callbacks", self.start), ("end_callbacks", self.stop)):
                patches.enter_context(
                    mock.patch.object(handler, name, [*getattr(handler, name), ours])
                )
            if "triton" in sys.modules:
                patches.enter_context(self._hooked(sys.modules["triton"].knobs.runtime))
            yield

    @contextlib.contextmanager
    def _hooked(self, hooks: Any) -> Iterator[None]:
        earlier = hooks.jit_cache_hook, hooks.jit_post_compile_hook

        def before(**facts: object) -> object:
            # A hook that returns true calls the compilation off.
            is_called_off = earlier[0] and earlier[0](**facts)
            if not is_called_off:
                self.start()
            return is_called_off

        def after(**facts: object) -> object:
            self.stop()
            return earlier[1] and earlier[1](**facts)

        hooks.jit_cache_hook, hooks.jit_post_compile_hook = before, after
        try:
            yield
        finally:
            hooks.jit_cache_hook, hooks.jit_post_compile_hook = earlier
