from collections.abc import Callable
from typing import Any
from unittest import mock

Method = Callable[..., Any]


def wrapped(owner: type, name: str, wrapper: Method) -> Any:
    """A context in which `wrapper` is called in place of the method, which it gets first."""
    original = getattr(owner, name)
    return mock.patch.object(
        owner, name, lambda *args, **kwargs: wrapper(original, *args, **kwargs)
    )
