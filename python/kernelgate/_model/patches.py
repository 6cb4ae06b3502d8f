"""Finds a patch that has changed the reference along with the model.

The two would then agree, however wrong the patch is.
"""

import inspect
import sys
from typing import Any

from .._call.verdicts import INSTALLED
from .._core import Error


def _replaced_forward(owner: type, forward: Any) -> str:
    own_name = f"{owner.__name__}.forward"
    # A decorator holds the class's own function, and a class may take another's as its own.
    names = [forward.__qualname__]
    names += [getattr(cell.cell_contents, "__qualname__", "") for cell in forward.__closure__ or ()]
    is_borrowed = forward.__module__ == owner.__module__ and names[0].endswith(".forward")
    is_own = is_borrowed or any(name.endswith(own_name) for name in names)
    return "" if is_own else f"{own_name} has been replaced by {forward.__qualname__}"


def _replaced_global(forward: Any) -> str:
    """A library's own code calls no function of a user's, and seldom one by another's name."""
    if not forward.__code__.co_filename.startswith(INSTALLED):
        return ""
    package = forward.__module__.partition(".")[0]
    for name in forward.__code__.co_names:
        called = forward.__globals__.get(name)
        if not inspect.isfunction(called):
            continue
        called = inspect.unwrap(called)
        is_users = not getattr(sys.modules.get(called.__module__), "__file__", "").startswith(
            INSTALLED
        )
        is_foreign = called.__module__.partition(".")[0] not in (package, "torch")
        if is_users or (is_foreign and called.__name__ != name):
            return f"{forward.__module__}.{name} has been replaced by {called.__qualname__}"
    return ""


def _replaced_in(kind: type) -> str:
    owner = next(base for base in kind.__mro__ if "forward" in vars(base))
    forward = vars(owner)["forward"]
    # The forward of a traced or scripted module is generated.
    if not inspect.isfunction(forward) or owner.__module__.startswith("torch.fx"):
        return ""
    forward = inspect.unwrap(forward)
    return _replaced_forward(owner, forward) or _replaced_global(forward)


def shared_patch(fast: Any, plain: Any) -> str:
    """Why the reference's module is no plain one; empty if nothing says so."""
    if fast is plain and "forward" in vars(plain):
        found = "the two models share this module, whose forward has been replaced"
    elif "forward" in vars(plain):
        found = ""
    else:
        found = _replaced_in(type(plain))
    return found and f"{found}, which changes the reference too; patch the model's own modules"


def require_two_models(model: Any, reference: Any) -> None:
    if model is not reference and model._modules is reference._modules:
        raise Error(
            "the model is a shallow copy of the reference, so a change to one is in both; make it"
            " with copy.deepcopy"
        )
