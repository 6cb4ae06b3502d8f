"""A user's tensors and attributes, as the core takes them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._core import CaseInputs, Error, Input, Operator, Output, Tensor
from .frameworks import framework_of

Tensors = dict[str, list[Tensor]]


def members(op: Operator, spec: Input | Output, value: object) -> list[Any]:
    """The argument as a list of tensors, which is empty for None."""
    if value is None:
        return []
    if not spec.is_list:
        return [value]
    if not isinstance(value, list | tuple):
        raise Error(f"{op.name}: {spec.name} takes a list of tensors")
    return list(value)


def view_of(tensor: object) -> Tensor:
    return framework_of(tensor).view(tensor)


def dense_view_of(tensor: object) -> Tensor:
    return view_of(framework_of(tensor).dense(tensor))


def views(
    op: Operator,
    specs: Sequence[Input | Output],
    arguments: Mapping[str, object],
    view: Callable[[object], Tensor],
) -> Tensors:
    """Makes views of the arguments that `specs` name."""
    tensors: Tensors = {}
    for spec in specs:
        for index, member in enumerate(members(op, spec, arguments.get(spec.name))):
            try:
                tensors.setdefault(spec.name, []).append(view(member))
            except Error as error:
                name = f"{spec.name}.{index}" if spec.is_list else spec.name
                raise Error(f"{op.name}: {name}: {error}") from None
    return tensors


def attribute_text(value: Any) -> str:
    """Spells the value exactly. NumPy would print float32(0.1) as 0.1."""
    return str(value.item() if hasattr(value, "item") else value)


def dtype_text(dtype: object) -> str:
    """A framework's own object for a type will do, such as numpy.float16 or torch.float16."""
    if dtype is float:
        return "f64"
    return getattr(dtype, "__name__", str(dtype)).rpartition(".")[2]


def inputs_of(
    op: Operator, arguments: Mapping[str, object], view: Callable[[object], Tensor]
) -> CaseInputs:
    attributes = {
        spec.name: attribute_text(arguments[spec.name])
        for spec in op.attributes
        if spec.name in arguments
    }
    return CaseInputs.of(op, views(op, op.inputs, arguments, view), attributes)
