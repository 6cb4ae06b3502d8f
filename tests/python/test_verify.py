import functools
import json
import pickle
import re
from pathlib import Path

import kernelgate
import numpy as np
import pytest
from kernelgate import Error, ops

verify = functools.partial(kernelgate.verify, framework="numpy")
smoke = functools.partial(verify, profile="smoke")
ONE_SCALE = "scale/f32/3x40/normal/scale=2"
README = Path(__file__).parents[2] / "README.md"


def affine(x, scale, bias, bias_after_scale):
    wide = x.astype(np.longdouble)
    return (wide * scale + bias if bias_after_scale else (wide + bias) * scale).astype(x.dtype)


def column_sum(x):
    return x.astype(np.float64).sum(axis=0).astype(x.dtype)


def only_case(function, op="scale", case=ONE_SCALE, **options):
    (one,) = verify(function, op, case=case, **options).cases
    return one


@pytest.mark.slow
@pytest.mark.parametrize("op", ops.__all__)
def test_our_kernels_are_strict_through_every_framework(op, framework):
    results = smoke(getattr(ops, op), op, framework=framework, level="strict")
    assert {case.verdict for case in results.cases} == {"pass"}, results
    doubles = set() if op == "quantize_fp8" else {"f64"}
    assert {case.dtype for case in results.cases} == {"f32", "f16", "bf16", *doubles}


@pytest.mark.slow
def test_the_readmes_example_passes_in_ten_lines(run, torch):
    example = re.findall(r"```python\n(.*?)```", README.read_text(), re.DOTALL)[1]
    assert len(example.splitlines()) <= 10
    done = run("python", "-c", example)
    assert done.returncode == 0, done.stderr
    faulty = example.replace("weight.float(), eps)", "weight.float(), 1e-5)")
    assert "rms_norm failed the gate" in run("python", "-c", faulty).stderr


@pytest.mark.slow
def test_the_example_of_the_release_runs_unchanged(run):
    done = run("python", Path(__file__).parents[1] / "release/readme.py")
    assert done.returncode == 0, done.stderr
    assert re.search(r"Accuracy: \d+ pass(, \d+ (advisory|unsupported))*\n", done.stdout)


def test_a_wrong_function_fails_with_a_replay_that_repeats_it():
    def loses_a_row(x):
        return column_sum(x[:-1])

    results = smoke(loses_a_row, "column_sum", seed=5)
    assert not results
    assert "fail:" in repr(results)
    first = results.failures[0]
    (again,) = eval(first.replay, {"kernelgate": kernelgate, "loses_a_row": loses_a_row}).cases
    assert again == first
    assert list(Path().iterdir()) == []
    with pytest.raises(AssertionError, match=r"(?s)column_sum failed the gate.*replay: "):
        kernelgate.assert_correct(loses_a_row, "column_sum", framework="numpy", profile="smoke")


def test_an_exception_is_the_verdict_of_its_case_alone():
    def fussy(x):
        if x.dtype == np.float16:
            raise KeyError("no halves")
        if x.dtype == np.float64:
            raise NotImplementedError("no doubles")
        return column_sum(x)

    results = smoke(fussy, "column_sum")
    verdicts = {(case.dtype, case.verdict) for case in results.cases}
    assert verdicts == {("f32", "pass"), ("bf16", "pass"), ("f16", "crash"), ("f64", "unsupported")}
    assert results.failures[0].message.startswith("KeyError: 'no halves'\nat test_verify.py:")
    assert "passed over: no doubles" in repr(results)


def test_an_exception_in_a_library_names_the_line_that_called_it():
    results = smoke(lambda x: np.stack([x, x[0]]), "column_sum")
    assert "\nat test_verify.py:" in results.failures[0].message


@pytest.mark.parametrize("command", [kernelgate.verify, kernelgate.bench])
@pytest.mark.parametrize("calls", [0, 4])
def test_an_interrupt_ends_the_run(command, calls):
    seen = []

    def impatient(x):
        seen.append(x)
        if len(seen) > calls:
            raise KeyboardInterrupt
        return column_sum(x)

    with pytest.raises(KeyboardInterrupt):
        command(impatient, "column_sum", framework="numpy", shape=(8, 8))
    assert len(seen) == calls + 1


def test_a_pass_on_little_of_what_was_asked_does_not_go_unseen():
    def f32_only(x):
        if x.dtype != np.float32:
            raise NotImplementedError("just f32")
        return column_sum(x)

    with pytest.raises(Error, match="nothing was checked in bf16: passed over: just f32"):
        smoke(f32_only, "column_sum", dtype=["f32", "bf16"])
    with pytest.warns(UserWarning, match="did not run; most were passed over: just f32"):
        assert smoke(f32_only, "column_sum")


def test_an_output_that_is_never_returned_warns_and_one_that_comes_and_goes_fails():
    def without_y_over(size):
        def layer_norm(x, scale, bias):
            y, mean, variance = ops.layer_norm(x, scale, bias)
            return (None if x.size > size else y), mean, variance

        return layer_norm

    options = {"op": "layer_norm", "dtype": "f32", "shape": [(3, 40), (30, 400)]}
    with pytest.warns(UserWarning, match="y was not checked"):
        assert smoke(without_y_over(0), **options)
    (failure,) = smoke(without_y_over(1000), **options).failures
    assert "did not return y, as it did for layer_norm/f32/3x40/" in failure.message
    assert not eval(failure.replay, {"kernelgate": kernelgate, "layer_norm": without_y_over(1000)})


def test_an_output_that_the_baseline_checked_may_not_go():
    def with_outputs(count):
        return lambda x, scale, bias: ops.layer_norm(x, scale, bias)[:count]

    smoke(with_outputs(3), "layer_norm").save("baseline.json")
    assert smoke(with_outputs(3), "layer_norm", baseline="baseline.json")
    fewer = smoke(with_outputs(2), "layer_norm", baseline="baseline.json")
    assert not fewer
    assert "variance was checked, and is now absent" in repr(fewer)


def test_an_output_may_depend_on_the_types_of_the_inputs():
    def layer_norm(x, scale, bias):
        y, mean, _ = ops.layer_norm(x, scale, bias)
        return y, (mean if scale is not None and scale.dtype == np.float32 else None)

    assert smoke(layer_norm, "layer_norm", dtype="f16")


def test_declining_everything_is_no_pass():
    with pytest.raises(Error, match=r"(?s)nothing was checked.*does not take scale"):
        verify(lambda x: x, "scale", case=ONE_SCALE)


def test_cases_that_need_an_argument_the_function_lacks_are_passed_over():
    def last_axis(x, scale, bias):
        return ops.layer_norm(x, scale, bias, begin_norm_axis=-1)[0]

    results = smoke(last_axis, "layer_norm", dtype="f32")
    assert results
    skipped = {case.message for case in results.cases if case.verdict == "unsupported"}
    assert skipped == {
        f"passed over: the function does not take {name}" for name in ("epsilon", "begin_norm_axis")
    }
    assert results.cases[0].unchecked == ("mean", "variance")
    assert pickle.loads(pickle.dumps(results)).cases == results.cases
    assert "Unchecked outputs of layer_norm on last_axis: mean, variance" in repr(results)


@pytest.mark.parametrize(
    "layout",
    [
        np.asfortranarray,
        lambda y: y[::-1].copy()[::-1],
        lambda y: np.repeat(y, 2, axis=1)[:, ::2],
        lambda y: np.rec.fromarrays([np.zeros(y.shape, "u1"), y]).f1,
    ],
)
def test_a_strided_result_is_read_in_its_logical_order(layout):
    assert only_case(lambda x, scale: layout(x * scale)).verdict == "pass"


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda y: y.T, "y of shape [40, 3], not [3, 40]"),
        (lambda y: y.astype(np.float64), "y in f64, not f32"),
        (lambda y: y.astype(">f4"), "byte order"),
        (lambda y: y.tolist(), "3 values for y"),
        (lambda y: {"z": y}, "'z', not one of y"),
        (lambda y: 1.5, "it is a float"),
        (lambda y: None, "returned none of y"),
    ],
)
def test_a_result_of_the_wrong_form_is_named(spoil, message):
    case = only_case(lambda x, scale: spoil(x * scale))
    assert case.verdict == "crash"
    assert message in case.message


def test_an_output_that_the_rest_is_judged_from_must_be_returned():
    case = only_case(lambda x, seed, offset: 2 * x, "dropout", "dropout/f32/3x40/normal")
    assert (case.verdict, case.message[:29]) == ("crash", "the function must return mask")


def test_a_function_may_change_its_input_only_in_place():
    def doubling(x, scale):
        x *= scale
        return x

    assert only_case(doubling).message == "the kernel changed its input x"
    assert only_case(doubling, in_place=True).verdict == "pass"
    forgetful = only_case(lambda x, scale: x * scale, in_place=True)
    assert forgetful.verdict == "fail"
    assert re.fullmatch(r"y\[\d+, \d+\] is \S+, expected \S+", forgetful.message)


def test_an_output_buffer_is_judged_even_if_it_is_never_written():
    assert only_case(lambda x, scale, y: np.multiply(x, scale, out=y)).verdict == "pass"
    assert only_case(lambda x, scale, y: None).verdict == "fail"


def test_a_result_that_views_an_input_survives_a_call_in_place():
    def one_row(x, scale, mean, variance, dy):
        return *ops.layer_norm_grad(x, mean, variance, dy, scale)[:2], dy[0]

    case = "layer_norm_grad/f32/1x40/normal/in_place"
    assert only_case(one_row, "layer_norm_grad", case).verdict == "pass"


def test_a_training_loop_goes_on_without_the_outputs_that_are_left_out():
    def without_powers(**given):
        return ops.lamb(**given)[:3]

    assert (
        only_case(without_powers, "lamb", "lamb/f32/7x41/normal/training_steps").verdict == "pass"
    )


def test_an_input_that_the_function_keeps_stays_valid():
    kept = []
    smoke(lambda x: kept.append((x, x.copy())) or column_sum(x), "column_sum", dtype="f32")
    assert len(kept) > 2
    assert all(np.array_equal(view, copy) for view, copy in kept)


def test_a_read_out_of_bounds_names_the_tensor_as_the_process_ends(run):
    script = """
import ctypes, kernelgate
kernelgate.verify(lambda x: ctypes.string_at(x.ctypes.data - 1, 1), "column_sum", shape=(2, 2))
"""
    done = run("python", "-c", script)
    assert done.returncode < 0
    assert "before the start of x" in done.stderr


def test_results_are_saved_for_report_and_as_a_baseline(run):
    def zeros(x):
        return np.zeros(x.shape[1], x.dtype)

    results = smoke(zeros, "column_sum", failures="saved")
    results.save("-results é.json")
    assert run("kernelgate", "report", "./-results é.json", "--out", "out").returncode == 1
    assert len(json.loads(Path("out/report.json").read_text())["accuracy"]) == len(results.cases)
    assert smoke(zeros, "column_sum", baseline="-results é.json")

    (example,) = Path("saved").iterdir()
    assert not verify(zeros, "column_sum", files=example)
    with pytest.raises(Error, match="would overwrite the tensors"):
        results.save(example)
    with pytest.raises(OSError, match="cannot write"):
        results.save("no/such/folder.json")


def test_options_take_their_usual_forms():
    results = smoke(
        affine, "SCALE", dtype=[np.float32, "half", np.dtype("int8")], shape=[(2, 3), [4]]
    )
    assert {(case.dtype, case.shape) for case in results.cases} == {
        (dtype, shape) for dtype in ("f32", "f16", "i8") for shape in ((2, 3), (4,))
    }
    (case,) = smoke(affine, "scale", dtype=float, shape=iter([7]), attributes={"bias": 0.5}).cases
    assert "f64/7/normal/bias=0.5/" in case.id


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (lambda x, values: x, {}, "'values'. scale passes these by name: x, scale, bias"),
        (lambda scale: scale, {}, "does not take x"),
        (affine, {"op": "scael"}, "unknown operator 'scael'"),
        (affine, {"dtype": "f8"}, "'f8'"),
        (affine, {"files": []}, "files is empty"),
        (affine, {"device": "cuda"}, "numpy has no tensors on a GPU"),
        (affine, {"framework": "mlx"}, "unknown framework 'mlx'"),
        (affine, {"name": "../x"}, "a backend's name must be"),
        (lambda x, p, seed: x, {"op": "dropout"}, "does not take offset"),
        (affine, {"shape": []}, "shape is empty"),
        (affine, {"shape": (3.5, 4)}, "3.5x4"),
    ],
)
def test_a_bad_request_names_its_cause(function, options, message):
    with pytest.raises(Error, match=re.escape(message)):
        smoke(function, **{"op": "scale"} | options)


def test_a_mistyped_option_is_refused():
    with pytest.raises(TypeError, match="unknown option 'dtypes'"):
        verify(affine, "scale", dtypes="f32")


def test_bench_times_a_function_beside_our_kernel():
    results = kernelgate.bench(
        column_sum, "column_sum", framework="numpy", shape=(64, 64), dtype="f32"
    )
    (timing,) = results.timings
    assert timing.seconds > 0
    assert timing.roofline_fraction > 0
    assert set(timing.peers) == {"cpu", "eigen"}


def test_bench_does_not_time_a_function_that_remembers_its_result():
    results = {}

    def remembering(x):
        if x.ctypes.data not in results:
            results[x.ctypes.data] = column_sum(x)
        return results[x.ctypes.data]

    timed = kernelgate.bench(
        remembering, "column_sum", framework="numpy", shape=(512, 8), dtype="bf16"
    )
    assert timed.timings == ()
    assert "after the timing" in timed.failures[0].message


def test_bench_does_not_time_a_wrong_function():
    results = kernelgate.bench(lambda x: x[0], "column_sum", framework="numpy", shape=(8, 8))
    assert not results
    assert results.timings == ()


def test_the_framework_is_inferred_or_asked_for(torch):
    def annotated(x: torch.Tensor):
        return x.double().sum(0).to(x.dtype)

    for function in (annotated, lambda x: torch.sum(x, 0), column_sum):
        assert kernelgate.verify(function, "column_sum", profile="smoke", dtype="f32")
    with pytest.raises(Error, match="framework='torch'"):
        kernelgate.verify(ops.column_sum, "column_sum")


def test_flush_to_zero_reaches_the_function_and_not_the_reference(torch):
    case = "scale/f32/3x40/subnormal/scale=2"
    torch.set_flush_denormal(True)
    try:
        flushed = only_case(
            lambda x, scale: x * scale, case=case, framework="torch", level="strict"
        )
        assert torch.tensor(1e-30) * 1e-10 == 0
    finally:
        torch.set_flush_denormal(False)
    assert flushed.verdict == "fail"


@pytest.mark.parametrize("command", ["verify", "bench"])
def test_a_plugin_that_saves_the_reciprocal_root_can_leave_it_unchecked(run, command):
    source = (README.parent / "examples/layer_norm_plugin.c").read_text()
    Path("mine.c").write_text(source.replace("= (float)variance;", "= (float)factor;"))
    run(
        "cc",
        "-shared",
        "-fPIC",
        f"-I{README.parent}/plugin/include",
        "mine.c",
        "-o",
        "mine.so",
        "-lm",
    )
    words = ["kernelgate", command, "--plugin", "./mine.so", "--shape", "9x40", "--dtype", "f32"]
    assert run(*words).returncode == 1
    done = run(*words, "--unchecked", "variance")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Unchecked outputs of layer_norm on example: variance" in done.stdout
