import os
from typing import Any

from .. import _core
from .._call.arguments import dense_view_of, inputs_of, views
from .._call.frameworks import framework_of
from .._define.definition import Definition


def _host_view_of(tensor: Any) -> _core.Tensor:
    return dense_view_of(tensor if framework_of(tensor).gpu_of(tensor) is None else tensor.cpu())


def save_case(path: str | os.PathLike[str], op: str | Definition, /, **arguments: Any) -> None:
    """Writes a case file from an operator's inputs, attributes and any of its outputs, by name.

    `verify` takes it among its `files`, and the program's `check` judges the outputs in it.
    """
    operator = op._operator if isinstance(op, Definition) else _core.operator(op)
    names = [spec.name for spec in operator.inputs + operator.attributes + operator.outputs]
    for name in arguments:
        if name not in names:
            raise _core.Error(f"{operator.name} has no {name}; it has {', '.join(names)}")
    outputs = views(operator, operator.outputs, arguments, _host_view_of)
    inputs_of(operator, arguments, _host_view_of).save(outputs, os.fsencode(path))
