"""ONNX Runtime on the language-model operators that it has, which on the CPU take only f32.

A session is made once for each set of buffers, to which it is bound.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import onnxruntime
from kernelgate._call.frameworks import named
from kernelgate._call.kernel import Kernel
from onnx import helper
from onnx.helper import make_node

THREADS = 2
Arrays = dict[str, Any]


def _session(nodes: list[Any], inputs: Arrays, outputs: Arrays) -> Any:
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
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )


def _bound(graph: Callable[..., tuple[list[Any], Arrays, Arrays]]) -> Callable[..., None]:
    """`graph` takes a call's arrays, and gives the nodes, their inputs and their outputs."""
    last: dict[str, Any] = {}

    @functools.wraps(graph)
    def run(**arrays: Any) -> None:
        key = [(array.ctypes.data, array.shape) for array in arrays.values()]
        if last.get("key") != key:
            nodes, inputs, outputs = graph(**arrays)
            session = _session(nodes, inputs, outputs)
            binding = session.io_binding()
            for bind, some in ((binding.bind_input, inputs), (binding.bind_output, outputs)):
                for name, array in some.items():
                    bind(name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)
            last.update(key=key, session=session, binding=binding, inputs=inputs)
        last["session"].run_with_iobinding(last["binding"])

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


_GRAPHS: list[Callable[..., Any]] = [rms_norm, softmax, cross_entropy, gelu, swiglu, rope]
KERNELS = [Kernel(_bound(graph), graph.__name__, named("numpy"), ["f32"]) for graph in _GRAPHS]
