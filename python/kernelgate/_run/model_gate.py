"""`verify_model`, without the import of PyTorch that it needs."""

from collections.abc import Iterable
from typing import Any, Literal, TypedDict, Unpack

from .._call.frameworks import named
from .._define.definition import Allow
from .options import Path
from .results import ModelResults


class ModelKeywords(TypedDict, total=False):
    reference: Any
    backward: bool | None
    exclude: str | Iterable[str] | None
    unchecked: str | Iterable[str] | None
    allow: Allow | Iterable[Allow] | None
    name: str | None
    level: Literal["strict", "standard"] | None
    seed: int | None
    baseline: Path | None
    failures: Path | None


def verify_model(model: Any, inputs: object, **options: Unpack[ModelKeywords]) -> ModelResults:
    """Runs a PyTorch model once, and judges each module against its namesake in `reference`, on the
    inputs that the module really got. Without a reference, each is held to its own formula.

    `inputs` is a tensor, a tuple of arguments or a dict of keywords. See docs/models.md.
    """
    if unknown := [name for name in options if name not in ModelKeywords.__annotations__]:
        known = ", ".join(ModelKeywords.__annotations__)
        raise TypeError(f"unknown option {unknown[0]!r}; choose from {known}")
    named("torch")  # Without PyTorch, this says how to get it.
    from .._model.check import check_model

    given = {name: value for name, value in options.items() if value is not None}
    return check_model(model, inputs, given.get("reference", model), given)


def assert_model_correct(
    model: Any, inputs: object, **options: Unpack[ModelKeywords]
) -> ModelResults:
    """`verify_model`, but anything other than a pass raises AssertionError with the report."""
    __tracebackhide__ = True
    results = verify_model(model, inputs, **options)
    if not results:
        raise AssertionError(f"the model did not pass the gate\n{results}")
    return results
