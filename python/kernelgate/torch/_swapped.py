"""Gives a recognised module a subclass of its own class, whose forward uses our kernel."""

from functools import cache, wraps
from typing import Any

from torch import nn

from ._attributes import still_hold
from ._eligibility import is_eager
from ._recognition import Match


@cache
def _subclass(original: Any) -> Any:
    @wraps(original.forward)
    def forward(self: Any, *inputs: Any, **keywords: Any) -> Any:
        if is_eager() and is_swapped(self) and len(inputs) + len(keywords) == 1:
            (x,) = inputs or keywords.values()
            match = self._kernelgate_match
            if match.formula.suits(x) and still_hold(match.assumptions, self):
                result = match.formula.run(self, x)
                if result is not None:
                    return result
        return original.forward(self, *inputs, **keywords)

    def __reduce_ex__(self: Any, protocol: int) -> Any:
        """Pickle cannot find this class by its name, so it is made again from the original."""
        return _new_swapped, (original,), self.__getstate__()

    # The name stays, because transformers initialises a norm's weight by its class's name.
    members = {
        "forward": forward,
        "__reduce_ex__": __reduce_ex__,
        "__module__": __name__,
        "_kernelgate_original": original,
    }
    return type(original)(original.__name__, (original,), members)


def _new_swapped(original: Any) -> Any:
    return object.__new__(_subclass(original))


def is_swapped(module: nn.Module) -> bool:
    return "_kernelgate_match" in vars(module)


def is_current(module: nn.Module) -> bool:
    """Whether it is swapped, and still has the attributes with which it was recognised."""
    return (
        is_swapped(module)
        and "forward" not in vars(module)
        and still_hold(module._kernelgate_match.assumptions, module)
    )


def swap(module: nn.Module, match: Match) -> None:
    if not is_swapped(module):
        module.__class__ = _subclass(module.__class__)
    module._kernelgate_match = match
