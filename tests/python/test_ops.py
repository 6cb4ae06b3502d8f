import importlib
import re

import kernelgate
import ml_dtypes
import numpy as np
import pytest
from kernelgate import Error, ops


def test_a_kernel_works_in_the_callers_own_memory(framework):
    memory = np.array([3, 4], np.float32)
    x = importlib.import_module(framework).from_dlpack(memory)
    fresh = ops.scale(x, scale=2, bias=1)
    assert type(fresh) is type(x)
    assert fresh.tolist() == [7, 9]
    assert ops.clip_by_norm(x, max_norm=2.5, y=x) is x
    assert memory.tolist() == [1.5, 2]


def test_bf16_has_f32_statistics():
    x = np.array([[1, 3], [-2, 6]], ml_dtypes.bfloat16)
    y, mean, variance = ops.layer_norm(x, epsilon=0)
    assert (y.dtype, mean.dtype) == (x.dtype, np.float32)
    assert (y.tolist(), mean.tolist(), variance.tolist()) == ([[-1, 1]] * 2, [2, 2], [1, 16])


def test_lists_and_absent_outputs():
    ys, found = ops.check_finite_and_unscale((np.ones(2), np.array([np.inf])), np.array([4.0]))
    assert ([y.tolist() for y in ys], found.tolist()) == ([[0.25, 0.25], [np.inf]], [True])
    assert ops.check_finite_and_unscale([], np.float32([1]))[0] == []
    assert ops.dropout(np.ones(2), is_test=True)[1] is None


def test_attributes_keep_every_bit():
    assert ops.scale(np.array([1]), scale=2**53 + 1).tolist() == [2**53 + 1]
    assert ops.scale(np.ones(1), scale=np.float32(0.1)).tolist() == [float(np.float32(0.1))]
    masks = [ops.dropout(np.ones(99), seed=seed)[1].tolist() for seed in (2**64 - 1, -1, 2**64 - 2)]
    assert masks[0] == masks[1] != masks[2]


def test_a_strided_tensor_is_refused(framework):
    x = importlib.import_module(framework).from_dlpack(np.ones((2, 3), np.float32))
    with pytest.raises(Error, match="column_sum: x: it is strided"):
        ops.column_sum(x.T)


X = np.ones((2, 4), np.float32)
READ_ONLY = np.frombuffer(X.tobytes(), np.float32).reshape(2, 4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": X[:, ::2]}, "x: it is strided"),
        ({"x": X[::-1]}, "x: it is strided"),
        ({"x": np.broadcast_to(X[0], (2, 4))}, "x: it is strided"),
        ({"x": np.zeros(4, "f4,u1")["f0"]}, "x: DLPack cannot describe"),
        ({"x": X.astype(">f4")}, "x: DLPack cannot describe"),
        ({"x": np.frombuffer(bytes(9), np.float32, 2, 1)}, "x: its elements are misaligned"),
        ({"x": X.astype(np.complex64)}, "x: no type has"),
        ({"x": np.ma.array(X)}, "x: it is a masked array"),
        ({"x": [1.0]}, "x: it is a list"),
        ({"x": X, "y": READ_ONLY}, "y: it is read-only"),
        ({"x": X, "y": X[:1]}, "y must have shape 2x4"),
        ({"x": X, "scale": "much"}, "scale must be a number"),
    ],
)
def test_a_bad_argument_is_named(arguments, message):
    with pytest.raises(Error, match=re.escape(f"scale: {message}")):
        ops.scale(**arguments)


def test_a_read_only_array_is_an_input():
    assert ops.column_sum(READ_ONLY).tolist() == [2] * 4


def test_a_lazily_negated_tensor_is_not_misread(torch):
    negated = torch.tensor([1 + 2j]).conj().imag
    with pytest.raises(Error, match="resolve_neg"):
        ops.scale(negated)
    with pytest.warns(UserWarning, match="records no gradient"):
        assert ops.scale(torch.ones(1, requires_grad=True), bias=1).tolist() == [2]


def test_a_tensor_without_plain_memory_is_refused(torch):
    for x in (torch.ones(2, 2).to_sparse(), torch.ones(2, device="meta")):
        with pytest.raises(Error, match="scale: x: DLPack cannot describe"):
            ops.scale(x)


def test_a_saved_case_is_judged_by_the_program(run):
    x = np.arange(12, dtype=np.float32).reshape(3, 4).T
    for y, status in ((x * 2, 0), (x * 3, 1)):
        kernelgate.save_case("case.safetensors", "scale", x=x, scale=2, y=y)
        assert run("kernelgate", "check", "case.safetensors").returncode == status
    with pytest.raises(Error, match="scale has no weight"):
        kernelgate.save_case("case.safetensors", "scale", x=x, weight=2)


def test_weights_at_an_odd_address_can_be_saved(torch):
    x = torch.frombuffer(bytearray(9), dtype=torch.float32, offset=1)
    kernelgate.save_case("case.safetensors", "scale", x=x)
    assert kernelgate.verify(ops.scale, "scale", framework="torch", files="case.safetensors")


def test_autograd_notices_a_write_in_place(torch):
    weights, x = torch.ones(3, requires_grad=True), torch.ones(3)
    loss = (weights * x).sum()
    ops.scale(x, scale=5, y=x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
