"""The exceptions that give a case its verdict. NotImplementedError declines it."""

import traceback
from pathlib import Path

from ._core import Error


class ResultError(Error):
    """The function returned, but not what it should have."""


class OutOfBoundsError(Error):
    """The function has passed the end of a tensor, which fails the check `bounds`."""


class OutOfTimeError(Error):
    """The budget has no room for what the call needs, so the case is passed over."""


def describe(error: Exception) -> str:
    """The message of a case's verdict."""
    text = str(error).strip()
    if isinstance(error, NotImplementedError):
        text = text.partition("\n")[0] or "it raised NotImplementedError"
    elif not isinstance(error, Error):
        frames = traceback.extract_tb(error.__traceback__)
        where = f"\nat {Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else ""
        text = f"{type(error).__name__}: {text[:600]}{where}"
    return text.encode(errors="backslashreplace").decode()
