"""The exceptions that give a case its verdict. A deliberate NotImplementedError declines it."""

import contextlib
import dis
import os
import sysconfig
import traceback
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

from .._core import Error

# The folders of libraries, as against the user's own files.
INSTALLED = tuple(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib"))
# An exception raised inside these is not the kernel's author declining a case.
_FRAMEWORKS = ("torch", "numpy", "paddle", "jax", "jaxlib", "triton")


class ResultError(Error):
    """The function returned, but not what it should have."""


class OutOfBoundsError(Error):
    """The function has passed the end of a tensor, which fails the check `bounds`."""


class OutOfTimeError(Error):
    """The budget has no room for what the call needs, so the case is passed over."""


def _is_deliberate(error: BaseException) -> bool:
    """Whether it comes from a `raise` or an `assert` in the kernel's own code, or in the gate's."""
    last = error.__traceback__
    while last is not None and last.tb_next is not None:
        last = last.tb_next
    if last is None or last.tb_frame.f_globals.get("__name__", "").split(".")[0] in _FRAMEWORKS:
        return False
    return last.tb_frame.f_code.co_code[last.tb_lasti] == dis.opmap["RAISE_VARARGS"]


def declines(error: BaseException) -> bool:
    return isinstance(error, NotImplementedError) and _is_deliberate(error)


def refuses_a_view(error: Exception) -> bool:
    # An extension's own check has no Python frame, so it is known by its words.
    text = str(error)
    is_extensions = "contiguous" in text and not text.startswith("view size is not compatible")
    return _is_deliberate(error) or is_extensions


@contextlib.contextmanager
def exits_as_exceptions() -> Iterator[None]:
    """With os._exit(0), a kernel would end a run as if it had passed."""
    process, own_exit = os.getpid(), os._exit

    def exit_now(status: int) -> None:
        if os.getpid() != process:
            own_exit(status)
        raise SystemExit(status)

    with mock.patch.object(os, "_exit", exit_now):
        yield


def _where(error: BaseException) -> str:
    """The last line of the user's own that led to it, or else of a library other than this."""
    frames = traceback.extract_tb(error.__traceback__)
    frames[:] = [
        frame for frame in frames if Path(__file__).parents[1] not in Path(frame.filename).parents
    ]
    users = [frame for frame in frames if not frame.filename.startswith(INSTALLED)] or frames
    return f"\nat {Path(users[-1].filename).name}:{users[-1].lineno}" if users else ""


def describe(error: BaseException) -> str:
    """The message of a case's verdict."""
    text = str(error).strip()
    if declines(error):
        text = text.partition("\n")[0] or "it raised NotImplementedError"
    elif not isinstance(error, Error):
        text = f"{type(error).__name__}: {text[:600]}{_where(error)}"
    return text.encode(errors="backslashreplace").decode()
