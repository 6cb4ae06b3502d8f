"""One call of our kernels, on the memory of a framework's tensors."""

from typing import Any

from .. import _core
from .arguments import inputs_of, members, view_of, views
from .frameworks import framework_of


def input_tensors(op: _core.Operator, arguments: dict[str, Any]) -> list[Any]:
    return [tensor for spec in op.inputs for tensor in members(op, spec, arguments.get(spec.name))]


def run(op: _core.Operator, arguments: dict[str, Any]) -> tuple[Any, ...]:
    """Returns each output, and None for one that the call does not make.

    Those that are not among the arguments are allocated.
    """
    # By each input's id. An optimiser gives hundreds of them again as its outputs.
    read: dict[int, _core.Tensor] = {}

    def input_view(tensor: object) -> _core.Tensor:
        view = read[id(tensor)] = view_of(tensor)
        return view

    def output_view(tensor: object) -> _core.Tensor:
        return framework_of(tensor).view_to_write(tensor, read.get(id(tensor)))

    case_inputs = inputs_of(op, arguments, input_view)
    tensors = input_tensors(op, arguments)
    if not tensors:
        raise _core.Error(f"{op.name}: {op.inputs[0].name} is empty")
    framework = framework_of(tensors[0])
    gpu = framework.gpu_of(tensors[0])
    for spec in op.outputs:
        is_given = arguments.get(spec.name) is not None
        if is_given and spec.is_list:
            continue
        made = case_inputs.infer(spec)
        if is_given and made:
            continue
        new = [framework.empty(out.dtype, out.shape, None if out.on_host else gpu) for out in made]
        arguments[spec.name] = new if spec.is_list else next(iter(new), None)
    outputs = views(op, op.outputs, arguments, output_view)

    if gpu is None:
        case_inputs.run(outputs, framework.threads(), None)
    else:
        for spec in op.outputs:
            tensors += members(op, spec, arguments[spec.name])
        if not {framework_of(tensor).gpu_of(tensor) for tensor in tensors} <= {gpu, None}:
            raise _core.Error(f"{op.name}: the tensors are on different GPUs")
        case_inputs.run(outputs, 0, (gpu, framework.stream_of(gpu)))
    return tuple(arguments[spec.name] for spec in op.outputs)
