"""Where in the user's own code a trace is."""

import functools
import sys
import traceback
from pathlib import Path
from typing import Any

import torch

from ..._core import Error

_LIBRARY_FOLDERS = (
    str(Path(torch.__file__).parent),
    str(Path(__file__).parent),
    str(Path(__file__).parents[2] / "kernelbench"),
    str(Path(__file__).parents[2] / "flashinfer"),
)
_MODEL_FOLDER = str(Path(__file__).parents[2] / "_model")


class RefusalError(Error):
    """Its message already says where in the reference."""


@functools.cache
def _users_name(filename: str) -> str | None:
    name = Path(filename).name
    is_ours = filename.startswith((*_LIBRARY_FOLDERS, _MODEL_FOLDER))
    return None if is_ours or name == "contextlib.py" else name


def users_line() -> str:
    """The reference's line, or the step of its gradient."""
    if (gradient := torch._C._current_autograd_node()) is not None:
        return str(gradient.name())
    frame: Any = sys._getframe()
    forward = None
    while (name := _users_name(frame.f_code.co_filename)) is None:
        if forward is not None and frame.f_code.co_filename.startswith(_MODEL_FOLDER):
            # One of PyTorch's own modules is the reference.
            return f"{Path(forward.f_code.co_filename).name}:{forward.f_lineno}"
        forward = frame if frame.f_code.co_name == "forward" else forward
        frame = frame.f_back
    return f"{name}:{frame.f_lineno}"


def cause_of(error: Exception) -> str:
    if isinstance(error, Error):
        return str(error)
    frames = [f for f in traceback.extract_tb(error.__traceback__) if _users_name(f.filename)]
    place = f" at {_users_name(frames[-1].filename)}:{frames[-1].lineno}" if frames else ""
    return f"it raised {type(error).__name__}{place}: {str(error).strip()[:400]}"
