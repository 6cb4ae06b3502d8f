"""The signatures of kernelgate.ops, which follow from the operators' schemas."""

from collections.abc import Sequence
from inspect import Parameter, Signature
from typing import Any

from .._core import Operator


def signature_of(op: Operator) -> Signature:
    """The inputs, optional ones last; then by keyword the attributes, and tensors to write to."""
    inputs = [
        Parameter(
            spec.name,
            Parameter.POSITIONAL_OR_KEYWORD,
            default=None if spec.is_optional else Parameter.empty,
            annotation=Sequence[Any] if spec.is_list else Any,
        )
        for spec in sorted(op.inputs, key=lambda spec: spec.is_optional)
    ]
    attributes = [
        Parameter(
            spec.name,
            Parameter.KEYWORD_ONLY,
            default=Parameter.empty if spec.default is None else spec.default,
            annotation=spec.type,
        )
        for spec in op.attributes
    ]
    outputs = [
        Parameter(
            spec.name,
            Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Sequence[Any] | None if spec.is_list else Any,
        )
        for spec in op.outputs
    ]
    returned = tuple(list[Any] if spec.is_list else Any for spec in op.outputs)
    return Signature(
        inputs + attributes + outputs,
        return_annotation=tuple.__class_getitem__(returned) if len(returned) > 1 else returned[0],
    )
