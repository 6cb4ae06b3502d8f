"""The exceptions that give a case its verdict. NotImplementedError declines it."""

import sysconfig
import traceback
from pathlib import Path

from ._core import Error

# The folders of libraries, as against the user's own files.
INSTALLED = tuple(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib"))


class ResultError(Error):
    """The function returned, but not what it should have."""


class OutOfBoundsError(Error):
    """The function has passed the end of a tensor, which fails the check `bounds`."""


class OutOfTimeError(Error):
    """The budget has no room for what the call needs, so the case is passed over."""


def _where(error: Exception) -> str:
    """The last line of the user's own that led to it, or else of a library other than this."""
    frames = traceback.extract_tb(error.__traceback__)
    frames[:] = [one for one in frames if Path(__file__).parent not in Path(one.filename).parents]
    own = [one for one in frames if not one.filename.startswith(INSTALLED)] or frames
    return f"\nat {Path(own[-1].filename).name}:{own[-1].lineno}" if own else ""


def describe(error: Exception) -> str:
    """The message of a case's verdict."""
    text = str(error).strip()
    if isinstance(error, NotImplementedError):
        text = text.partition("\n")[0] or "it raised NotImplementedError"
    elif not isinstance(error, Error):
        text = f"{type(error).__name__}: {text[:600]}{_where(error)}"
    return text.encode(errors="backslashreplace").decode()
