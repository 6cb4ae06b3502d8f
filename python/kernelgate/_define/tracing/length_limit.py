"""Refuses a reference that makes too many calls, long before a trace would come to its end."""

import contextlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from torch.overrides import TorchFunctionMode

from .places import RefusalError, users_line

MOST_CALLS = 100_000


class _PastTheLimit(BaseException):
    pass


class CallCounter(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, limit: int, at_limit: Callable[[], None]) -> None:
        super().__init__()
        self.calls = 0
        self._limit = limit
        self._at_limit = at_limit

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(function, "__name__", "") != "__get__":
            self.calls += 1
            if self.calls == self._limit:
                self._at_limit()
        return function(*args, **(kwargs or {}))


def limited(prepare: Callable[[], Callable[[], object]], limit: int) -> CallCounter:
    """A mode for a trace. If that grows long, a plain run, which is far faster, counts the rest.

    `prepare` makes that run's inputs, and returns it.
    """

    def stop() -> None:
        raise _PastTheLimit(users_line())

    def count() -> None:
        with contextlib.suppress(Exception):  # The trace will say what is wrong.
            run = prepare()
            with CallCounter(limit + 1, stop):
                run()

    def look_ahead() -> None:
        # Another thread has none of the trace's modes.
        with ThreadPoolExecutor(1) as thread:
            stopped = thread.submit(count).exception()
        if stopped is not None:
            raise RefusalError(
                f"at {stopped} it has made over {limit:,} PyTorch calls; use smaller sizes, or"
                " turn an inner loop into one call on all its rows"
            )

    return CallCounter(min(limit, 300), look_ahead)
