"""`verify`, `bench` and `compare`, on Python functions.

An installed package also has gate.pyi, in which python/write_stubs.py gives each keyword its type.
"""

from collections.abc import Callable
from typing import Any

from .._core import Command
from .._define.definition import Definition
from .keywords import checked
from .perform import perform
from .results import Results


def verify(
    function: Callable[..., object],
    op: str | Definition | None = None,
    **options: Any,
) -> Results:
    """Checks a function against an operator's reference, or against `reference`, on a sweep.

    For a built-in operator the function takes the inputs and attributes by name, and returns the
    outputs in order or in a dict. Otherwise it is called as the reference is.

    It may raise NotImplementedError to decline a case; any other exception is that case's verdict.
    Raises Error for a bad request, or if the run is inconclusive.
    """
    return perform(Command.verify, [function], op, checked(Command.verify, options))


def assert_correct(
    function: Callable[..., object],
    op: str | Definition | None = None,
    **options: Any,
) -> Results:
    """`verify`, but a failure raises AssertionError with the report."""
    __tracebackhide__ = True
    results = verify(function, op, **options)
    if not results:
        raise AssertionError(f"{results.cases[0].op} failed the gate\n{results}")
    return results


def bench(
    function: Callable[..., object],
    op: str | Definition | None = None,
    **options: Any,
) -> Results:
    """Checks each case, and times those that pass beside our kernel and the roofline, in turn."""
    given = checked(Command.bench, options)
    if "attributes" in given and "reference" not in given:
        raise TypeError("unknown option 'attributes' without reference=; a case's id may have some")
    return perform(Command.bench, [function], op, given)


def compare(
    base: Callable[..., object],
    head: Callable[..., object],
    op: str | Definition | None = None,
    **options: Any,
) -> Results:
    """Checks two functions, and times them in turn, call by call.

    The results are false if `head` is slower in a case, or if either function is wrong.
    """
    given = checked(Command.compare, options)
    if "name" in given or ("attributes" in given and "reference" not in given):
        raise TypeError("compare takes no name, and attributes only with reference=")
    return perform(Command.compare, [base, head], op, given)
