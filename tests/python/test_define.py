"""Operators from a reference function: the interface, the report, and what is refused."""

import json
import math
import re
from pathlib import Path

import kernelgate
import pytest
from kernelgate import Error, Input

torch = pytest.importorskip("torch")
functional = torch.nn.functional
ROWS = ["M N", "N"]
SMOKE = {"profile": "smoke", "dtype": "f32"}


def rms_norm(x, weight, eps=1e-6):
    wide = x.float()
    return (wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + eps)).to(x.dtype) * weight


def fused(x, weight, eps=1e-6):
    return functional.rms_norm(x.double(), x.shape[-1:], weight.double(), eps).to(x.dtype)


def without_epsilon(x, weight, eps=1e-6):
    return fused(x, weight, 0)


@pytest.fixture(scope="module")
def op():
    return kernelgate.define(rms_norm, inputs=ROWS)


def test_the_sweep_has_three_types_and_the_hard_sizes_of_each_dimension(op):
    cases = kernelgate.assert_correct(fused, op=op).cases
    assert {case.dtype for case in cases} == {"f32", "f16", "bf16"}
    for axis in (0, 1):
        assert {case.shape[axis] for case in cases} >= {1, 63, 64, 65, 4099, 65537}
    assert any(case.id.endswith("rounding_bias") for case in cases)


def test_a_failure_is_shrunk_explained_saved_and_replayed(op):
    results = kernelgate.verify(without_epsilon, op=op, dtype="f32", failures="saved")
    report = str(results)
    assert re.search(r"example: rms_norm/f32/1x1/", report)
    replay = re.search("replay: (.*)", report)[1]
    assert not eval(replay, globals() | {"op": op})
    saved = re.search("saved: (.*)", report)[1]
    assert not kernelgate.verify(without_epsilon, op=op, files=saved)
    assert kernelgate.verify(fused, op=op, files=saved)


def test_the_report_names_the_steps_that_allowed_most():
    report = kernelgate.verify(
        lambda x: x.sum(-1) * 1.01, reference=lambda x: x.sum(-1), inputs=["4 300"], **SMOKE
    )
    assert re.search(r"allowed: \S+ for sum at test_define.py:\d+", str(report))


def test_a_failure_at_strict_says_that_standard_would_pass(op):
    results = kernelgate.verify(
        lambda x: x.cumsum(-1).exp().log(),
        reference=lambda x: x.cumsum(-1).exp().log(),
        inputs=["M 4"],
        dtype="bf16",
        profile="smoke",
        level="strict",
    )
    assert "passes at the level standard" in str(results)


def test_dims_and_attributes_choose_the_cases():
    seen = set()

    def kernel(x, eps, mode):
        seen.add((x.shape[-1], eps, mode))
        return reference(x, eps, mode)

    def reference(x, eps, mode):
        return functional.gelu(x[..., ::2], approximate=mode) + eps

    kernelgate.assert_correct(
        kernel,
        reference=reference,
        inputs={"x": "B S 2*D"},
        dims={"B": 2, "S": lambda size: size % 8 == 0, "D": [3, 5]},
        attributes={"eps": [0.1, 2.0], "mode": ["none", "tanh"]},
        dtype="f32",
    )
    sizes, epsilons, modes = map(set, zip(*seen, strict=True))
    assert (sizes, modes) == ({6, 10}, {"none", "tanh"})
    assert epsilons == {torch.tensor(0.1).item(), 2.0}


def test_labels_keep_to_their_range_and_reach_its_further_values():
    seen = set()

    def loss(x, labels):
        return functional.cross_entropy(x, labels, reduction="none")

    def kernel(x, labels):
        seen.update(labels.tolist())
        return loss(x, labels)

    inputs = ["M V", Input("M", dtype="i64", range=(0, "V"), also=[-100])]
    kernelgate.assert_correct(kernel, reference=loss, inputs=inputs, shape=(4, 9), **SMOKE)
    assert {-100, 0, 8} <= seen <= {-100, *range(9)}


@pytest.mark.parametrize("ends", [(0, math.inf), (-math.inf, -1), (-math.inf, math.inf), (1, 2)])
def test_hard_data_keeps_to_a_range(ends):
    def kernel(x):
        assert ((ends[0] <= x) & (x < ends[1]) & x.isfinite()).all()
        return -x

    kernelgate.assert_correct(kernel, reference=torch.neg, inputs=[Input("9", range=ends)])


def test_examples_run_with_their_own_values_first_and_then_with_hard_data():
    x, weight = torch.randn(5, 24).bfloat16(), torch.randn(24).bfloat16()
    seen = []

    def kernel(x, weight):
        seen.append(x.clone())
        return without_epsilon(x, weight)

    results = kernelgate.verify(kernel, reference=rms_norm, inputs=(x, weight))
    assert torch.equal(seen[0], x)
    assert {(case.dtype, tuple(case.shape)) for case in results.cases} == {("bf16", (5, 24))}
    assert results.cases[0].verdict == "pass"
    assert not results


def test_a_module_brings_its_weights():
    module = torch.nn.Sequential(torch.nn.Linear(8, 5), torch.nn.SiLU())
    options = {"reference": module, "inputs": ["M 8"], "profile": "smoke"}
    assert kernelgate.verify(module, **options)
    assert not kernelgate.verify(lambda x: functional.silu(x @ module[0].weight.T), **options)


def test_an_input_that_the_reference_changes_is_an_output():
    def step(weight, gradient):
        weight.sub_(gradient, alpha=0.5)

    options = {"reference": step, "inputs": ["N", "N"], **SMOKE}
    assert kernelgate.verify(step, **options)
    assert "weight_out" in str(kernelgate.verify(lambda weight, gradient: None, **options))
    assert not kernelgate.verify(lambda weight, gradient: weight.sub_(gradient.div_(2)), **options)


def test_backward_judges_the_gradients_that_autograd_takes_of_the_kernel():
    def loses_a_term(x, weight):
        return x * torch.rsqrt(x.detach().square().mean(-1, keepdim=True) + 1e-6) * weight

    options = {"reference": rms_norm, "inputs": ROWS, **SMOKE}
    assert kernelgate.verify(fused, backward=True, **options)
    assert kernelgate.verify(loses_a_term, backward=["weight"], **options)
    assert "dx[" in str(kernelgate.verify(loses_a_term, backward=True, **options))


def test_a_kernel_that_returns_another_type_or_shape_or_nothing_fails(op):
    assert not kernelgate.verify(lambda x, weight: fused(x, weight)[None], op=op, **SMOKE)
    assert not kernelgate.verify(lambda x, weight: fused(x, weight).double(), op=op, **SMOKE)
    assert not kernelgate.verify(lambda x, weight: None, op=op, **SMOKE)


def test_an_output_that_is_always_zero_is_reported():
    with pytest.warns(UserWarning, match="zeros would pass: out0"):
        kernelgate.verify(torch.zeros_like, reference=lambda x: x - x, inputs=["N"], **SMOKE)


def test_a_limit_that_says_nothing_is_no_pass():
    def noise(x):
        return (x + 1e9) - 1e9

    with pytest.raises(Error, match="exceeds most of its values") as refusal:
        kernelgate.verify(torch.zeros_like, reference=noise, inputs=["N"], **SMOKE)
    assert "highest level reached" not in str(refusal.value)


def test_a_baseline_under_another_definition_excuses_nothing(op):
    case = {"case": "rms_norm/f32/3x4/tiny"}
    kernelgate.verify(without_epsilon, op=op, **case).save("base.json")
    good = {"case": ["rms_norm/f32/3x4/tiny", "rms_norm/f32/3x4/offset"], "baseline": "base.json"}
    assert kernelgate.verify(without_epsilon, op=op, **good)
    other = kernelgate.define(rms_norm, inputs=ROWS, allow="fast_math")
    assert not kernelgate.verify(without_epsilon, op=other, **good)


def test_bench_counts_from_the_graph_and_times_the_reference_as_a_peer(tmp_path):
    results = kernelgate.bench(
        torch.mm, reference=torch.matmul, inputs=["M K", "K N"], shape=(256, 192, 128), dtype="f32"
    )
    results.save("timed.json")
    (timing,) = json.loads((tmp_path / "timed.json").read_text())["timing"]
    assert timing["flops"] == 2 * 256 * 192 * 128
    assert timing["bytes"] == 4 * (256 * 192 + 192 * 128 + 256 * 128)
    assert list(timing["peers"]) == ["pytorch"]
    roofline = "of compute" if timing["compute_bound"] else "of memory"
    assert ("disturbed" if timing.get("disturbed") else roofline) in str(results)


def test_the_plugin_commands_of_the_docs_pass_on_a_saved_definition(op, run):
    root = Path(__file__).parents[2]
    page = (root / "docs/defining-an-operator.md").read_text()
    op.save("rms_norm.json")
    commands = re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1]
    done = run("env", f"KG={root}", "sh", "-ec", commands)
    assert done.returncode == 0, done.stdout + done.stderr
    timed = run(
        "kernelgate",
        "compare",
        "libmine.so",
        "libmine.so",
        "--operator",
        "rms_norm.json",
        "--shape",
        "8x8",
    )
    assert re.search("rms_norm .* 8x8", timed.stdout), timed.stderr


@pytest.mark.parametrize("dtype", ["e4m3", "e5m2"])
def test_a_numpy_kernel_takes_and_returns_fp8(dtype):
    def kernel(x):
        assert x.dtype.name.startswith(f"float8_{dtype}")
        return (x.astype("float32") / 3).astype(x.dtype)

    def third(x):
        return (x.float() / 3).to(x.dtype)

    options = {"reference": third, "inputs": ["33"], "dtype": dtype, "framework": "numpy"}
    kernelgate.assert_correct(kernel, **options)
    assert not kernelgate.verify(lambda x: x, **options)


def goes_through_numpy(x):
    return torch.from_numpy(x.numpy() * 2)


def differs_when_run(x):
    return x * (2 if type(x) is torch.Tensor else 3)


@pytest.mark.parametrize(
    ("reference", "cause"),
    [
        (goes_through_numpy, r"test_define.py:\d+: NumPy's .*; write it in PyTorch"),
        (differs_when_run, "disagrees with its own graph"),
        (lambda x: x.unique(), r"test_define.py:\d+: it has no primitive .*; give it integers"),
        (lambda x: x + torch.rand_like(x), r"test_define.py:\d+: it draws random .*; make them"),
        (lambda x: x.lgamma(), r"test_define.py:\d+: no primitive computes .*; write it with"),
        (lambda x: None, "returns no tensor"),
        (lambda x, scale: x * scale, "scale has no value"),
    ],
)
def test_a_reference_that_has_no_graph_is_refused_with_the_cause(reference, cause):
    with pytest.raises(Error, match=cause):
        kernelgate.define(reference, inputs=["N"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"inputs": "M N"}, "a list with an entry for each tensor"),
        ({"inputs": ["M, N", "N"]}, "'M,' is not a size"),
        ({"inputs": ["M N", "K"]}, "cannot be traced"),
        ({"inputs": ["M N", Input("N", dtype="i64")]}, "needs a range"),
        ({"inputs": ROWS, "dims": {"K": 3}}, "dimensions are M, N"),
        ({"inputs": ROWS, "attributes": {"epsilon": 1}}, "no attribute 'epsilon'; it has eps"),
        ({"inputs": ROWS, "backward": ["bias"]}, "floating-point inputs are x, weight"),
        ({"inputs": ROWS, "allow": "tf16"}, "tf32"),
    ],
)
def test_a_bad_option_is_named(options, cause):
    with pytest.raises(Error, match=cause):
        kernelgate.define(rms_norm, **options)
