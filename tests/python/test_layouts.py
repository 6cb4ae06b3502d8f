"""Functions get strided, offset and broadcast inputs, and the same tensors with new contents."""

import functools
import re
from pathlib import Path

import kernelgate
import numpy as np
import pytest
from kernelgate import ops

verify = functools.partial(kernelgate.verify, framework="numpy", dtype="f32", shape=(4, 6, 16))
VIEW = re.compile(
    r"_(transposed|permuted|channels_last|sliced|transposed_sliced|channels_last_sliced|stepped|offset|indexed|reversed\w*|far_rows|broadcast\w*)(/|$)"
)


def as_dense(x):
    """What a kernel sees that takes the address and the shape alone."""
    strides = np.empty(x.shape, x.dtype).strides
    return np.lib.stride_tricks.as_strided(x, x.shape, strides)


def norm_with(read):
    def layer_norm(x, scale, bias, epsilon, begin_norm_axis):
        scale, bias = (one if one is None else np.ascontiguousarray(one) for one in (scale, bias))
        return ops.layer_norm(
            read(x), scale, bias, epsilon=epsilon, begin_norm_axis=begin_norm_axis
        )

    return layer_norm


def failed_layouts(results):
    return {VIEW.search(case.id)[1] for case in results.failures}


def test_reading_a_view_as_dense_fails_without_leaving_its_buffer():
    assert verify(norm_with(np.ascontiguousarray), "layer_norm")
    assert failed_layouts(verify(norm_with(as_dense), "layer_norm")) == {
        "transposed",
        "permuted",
        "sliced",
        "transposed_sliced",
        "stepped",
        "reversed",
        "reversed_rows",
        "broadcast",
        "broadcast_rows",
        "broadcast_columns",
    }


def test_the_option_turns_views_off_and_the_summary_says_so():
    results = verify(norm_with(as_dense), "layer_norm", layouts=False)
    assert results
    assert "strided layouts; the bounds of the outputs that it allocates" in repr(results)
    assert "strided layouts" not in repr(verify(norm_with(np.ascontiguousarray), "layer_norm"))


def test_raising_on_a_view_declines_it():
    results = verify(ops.layer_norm, "layer_norm")
    assert results
    assert {case.message for case in results.cases if case.verdict != "pass"} == {
        "passed over: on a view it raised Error"
    }


def test_a_gradient_that_reads_a_broadcast_dy_as_dense_fails():
    def gradient(x, scale, mean, variance, dy):
        given = {"x": x, "scale": scale, "mean": mean, "variance": variance}
        dense = {name: np.ascontiguousarray(one) for name, one in given.items() if one is not None}
        dy = as_dense(dy) if 0 in dy.strides else np.ascontiguousarray(dy)
        return ops.layer_norm_grad(dy=dy, **dense)

    results = verify(gradient, "layer_norm_grad", shape=(6, 16))
    assert failed_layouts(results) == {"broadcast", "broadcast_rows", "broadcast_columns"}


def test_a_mask_must_be_as_random_for_a_view():
    def dropout(x, p, seed, offset):
        _, mask = ops.dropout(np.ascontiguousarray(x), p=p, seed=seed, offset=offset)
        if not x.flags.c_contiguous:
            mask[:, 1::2] = mask[:, :-1:2]
        return ops.dropout_grad(np.ascontiguousarray(x), mask, p=p), mask

    results = verify(dropout, "dropout", shape=None)
    assert any("mask_statistics" in case.id and VIEW.search(case.id) for case in results.failures)


def test_a_scalar_also_comes_as_one_element_of_a_vector():
    def unscale(xs, scale):
        if scale.ndim == 0:
            scale = np.lib.stride_tricks.as_strided(scale.reshape(1), (2,), (-4,))[1:]
        return ops.check_finite_and_unscale([np.ascontiguousarray(x) for x in xs], scale.copy())

    assert failed_layouts(verify(unscale, "check_finite_and_unscale")) == {"indexed"}


def test_a_failing_view_is_saved_as_one():
    verify(norm_with(as_dense), "layer_norm", failures="saved")
    files = list(Path("saved").iterdir())
    assert not verify(norm_with(as_dense), "layer_norm", shape=None, files=files)
    assert verify(norm_with(np.ascontiguousarray), "layer_norm", shape=None, files=files)


def test_in_place_the_view_itself_must_change_and_nothing_between_its_elements():
    def through(x, scale):
        x *= np.float32(scale)

    def on_a_copy(x, scale):
        through(np.ascontiguousarray(x), scale)

    def and_the_gaps(x, scale):
        through(x, scale)
        np.lib.stride_tricks.as_strided(x, (41,), (4,))[40] = 0

    def verdict(function):
        case = "scale/f32/3x40/normal/scale=2/x_sliced"
        (one,) = verify(function, "scale", shape=None, case=case, in_place=True).cases
        return one.verdict, "between its elements" in one.message

    assert verdict(through) == ("pass", False)
    assert verdict(on_a_copy) == ("fail", False)
    assert verdict(and_the_gaps) == ("fail", True)


def test_every_framework_gets_the_values_in_every_layout(framework):
    def doubled(x, scale):
        return x * scale

    cases = [
        f"scale/{dtype}/2x3x4x5/normal/scale=2/x_{layout}"
        for dtype in ("f32", "f64")
        for layout in (
            "transposed",
            "permuted",
            "channels_last",
            "sliced",
            "channels_last_sliced",
            "stepped",
            "offset",
            "broadcast_rows",
        )
    ]
    results = kernelgate.verify(doubled, "scale", framework=framework, case=cases)
    assert {case.verdict for case in results.cases} == {"pass"}, results


def test_a_defined_operator_gets_a_storage_offset_and_a_broadcast_gradient(torch):
    def doubled(x):
        return 2 * x

    def function_with(forward, backward):
        class Doubled(torch.autograd.Function):
            @staticmethod
            def forward(context, x):
                return 2 * forward(x)

            @staticmethod
            def backward(context, dy):
                return 2 * backward(dy)

        return lambda x: Doubled.apply(x)

    def same(x):
        return x

    def from_the_storage(x):
        return x.as_strided(x.shape, x.stride(), 0)

    def dense_if_broadcast(x):
        return x.as_strided(x.shape, (x.shape[1], 1)) if x.stride() == (0, 0) else x

    op = kernelgate.define(doubled, inputs=["M N"], backward=True)
    check = functools.partial(kernelgate.verify, op=op, dtype="f32", shape=(6, 16))
    assert check(function_with(same, same))
    assert failed_layouts(check(function_with(from_the_storage, same))) == {
        "far_rows",
        "offset",
        "sliced",
        "transposed_sliced",
    }
    assert failed_layouts(check(function_with(same, dense_if_broadcast))) == {"broadcast"}


@pytest.mark.parametrize(("uses_version", "verdict"), [(False, "fail"), (True, "pass")])
def test_a_cache_on_the_weights_must_see_them_change(torch, uses_version, verdict):
    def layer_norm(x, scale, bias):
        key = scale._version if uses_version else 0
        if getattr(scale, "packed", (None,))[0] != key:
            scale.packed = key, scale.clone()
        return ops.layer_norm(x, scale.packed[1], bias)

    case = "layer_norm/f32/7x41/normal/same_buffers"
    (one,) = kernelgate.verify(layer_norm, "layer_norm", framework="torch", case=case).cases
    assert one.verdict == verdict


def test_bench_refuses_a_view():
    with pytest.raises(kernelgate.Error, match="a case with a view cannot be timed"):
        kernelgate.bench(
            ops.scale, "scale", framework="numpy", case="scale/f32/8x8/normal/x_sliced"
        )


def test_a_report_names_a_view_or_earlier_calls_as_the_cause():
    first = {}

    def keeps_its_epsilon(x, scale, bias, epsilon):
        return ops.layer_norm(x, scale, bias, epsilon=first.setdefault("epsilon", epsilon))

    cached = repr(verify(keeps_its_epsilon, "layer_norm", shape=(6, 16), layouts=False))
    assert re.search(r"earlier calls matter; then try \S+same_buffers", cached)
    assert "a view" not in cached
    misread = repr(verify(norm_with(as_dense), "layer_norm"))
    assert "an input is a view" in misread
    assert "earlier calls" not in misread
    assert "unwritten" not in misread
