"""ONNX Runtime and OpenVINO on the forward operators that ONNX has, in f32.

A model is compiled once for each set of buffers, to which it is bound.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import onnxruntime
import openvino
from kernelgate._call.frameworks import named
from kernelgate._call.kernel import Kernel
from onnx import helper
from onnx.helper import make_node

THREADS = 2
Arrays = dict[str, Any]
# Takes a model, its inputs and its outputs, and gives what runs it on those.
Runtime = Callable[[bytes, Arrays, Arrays], Callable[[], object]]


def _model(nodes: list[Any], inputs: Arrays, outputs: Arrays) -> bytes:
    def described(arrays: Arrays) -> list[Any]:
        return [
            helper.make_tensor_value_info(
                name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
            )
            for name, array in arrays.items()
        ]

    graph = helper.make_graph(nodes, "peer", described(inputs), described(outputs))
    domains = [helper.make_opsetid("", 23), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=domains, ir_version=11)
    return bytes(model.SerializeToString())


def _on_onnx_runtime(model: bytes, inputs: Arrays, outputs: Arrays) -> Callable[[], object]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    binding = session.io_binding()
    for bind, some in ((binding.bind_input, inputs), (binding.bind_output, outputs)):
        for name, array in some.items():
            bind(name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)
    return functools.partial(session.run_with_iobinding, binding)


def _on_openvino(model: bytes, inputs: Arrays, outputs: Arrays) -> Callable[[], object]:
    core = openvino.Core()
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": THREADS,
        # It would otherwise compute in bf16 where the CPU has that.
        "INFERENCE_PRECISION_HINT": "f32",
        # Pinning would hold the caller's thread, and so the other contenders, to one core.
        "ENABLE_CPU_PINNING": False,
    }
    request = core.compile_model(core.read_model(model), "CPU", settings).create_infer_request()
    for name, array in (inputs | outputs).items():
        request.set_tensor(name, openvino.Tensor(array, shared_memory=True))
    return functools.partial(request.infer, share_outputs=True)


def _bound(
    graph: Callable[..., tuple[list[Any], Arrays, Arrays]], runtime: Runtime
) -> Callable[..., None]:
    """`graph` takes a call's arrays, and gives the nodes, their inputs and their outputs."""
    last: dict[str, Any] = {}

    @functools.wraps(graph)
    def run(**arrays: Any) -> None:
        key = [(array.ctypes.data, array.shape) for array in arrays.values()]
        if last.get("key") != key:
            nodes, inputs, outputs = graph(**arrays)
            bound = runtime(_model(nodes, inputs, outputs), inputs, outputs)
            last.update(key=key, run=bound, inputs=inputs)
        last["run"]()

    return run


def rms_norm(x: Any, weight: Any, y: Any) -> Any:
    node = make_node("RMSNormalization", ["x", "weight"], ["y"], epsilon=1e-6)
    return [node], {"x": x, "weight": weight}, {"y": y}


def softmax(x: Any, y: Any) -> Any:
    return [make_node("Softmax", ["x"], ["y"])], {"x": x}, {"y": y}


def cross_entropy(logits: Any, labels: Any, loss: Any) -> Any:
    nodes = [
        make_node("LogSoftmax", ["logits"], ["all"]),
        make_node("GatherElements", ["all", "labels"], ["own"], axis=1),
        make_node("Neg", ["own"], ["loss"]),
    ]
    return nodes, {"logits": logits, "labels": labels[:, None]}, {"loss": loss[:, None]}


def gelu(x: Any, y: Any) -> Any:
    return [make_node("Gelu", ["x"], ["y"])], {"x": x}, {"y": y}


def swiglu(gate: Any, up: Any, y: Any) -> Any:
    nodes = [
        make_node("QuickGelu", ["gate"], ["silu"], domain="com.microsoft", alpha=1.0),
        make_node("Mul", ["silu", "up"], ["y"]),
    ]
    return nodes, {"gate": gate, "up": up}, {"y": y}


def rope(x: Any, cos: Any, sin: Any, y: Any) -> Any:
    batch, positions, heads, _ = x.shape
    inputs = {
        "x": x.reshape(batch, positions, -1),
        "cos": cos,
        "sin": sin,
        "positions": np.tile(np.arange(positions), (batch, 1)),
    }
    node = make_node("RotaryEmbedding", list(inputs), ["y"], num_heads=heads)
    return [node], inputs, {"y": y.reshape(batch, positions, -1)}


def _kernels(runtime: Runtime) -> list[Kernel]:
    graphs: list[Callable[..., Any]] = [rms_norm, softmax, cross_entropy, gelu, swiglu, rope]
    return [
        Kernel(_bound(graph, runtime), graph.__name__, named("numpy"), ["f32"]) for graph in graphs
    ]


ONNX_RUNTIME = _kernels(_on_onnx_runtime)
OPENVINO = _kernels(_on_openvino)
