"""A pass needs evidence: what does not count as such, and what declines a case."""

import os
import sys
from pathlib import Path

import kernelgate
import pytest
from kernelgate import Error

torch = pytest.importorskip("torch")
nn = torch.nn
ROWS = {"reference": torch.tanh, "inputs": ["M N"]}
SMALL = {"reference": torch.tanh, "inputs": ["18 19"]}


def with_random_weights(module):
    torch.manual_seed(0)
    for weight in module.parameters():
        if weight.dim() == 1:
            weight.detach().add_(torch.randn_like(weight) / 4)
    return module.eval().requires_grad_(False)


def test_zeros_fail_for_a_deep_network():
    layers = [one for _ in range(9) for one in (nn.Linear(256, 256, bias=False), nn.ReLU())]
    mlp = with_random_weights(nn.Sequential(*layers[:-1]))
    results = kernelgate.verify(torch.zeros_like, reference=mlp, inputs=["4 256"], profile="smoke")
    assert "looks like: zeros" in str(results)


@pytest.mark.slow
def test_an_encoder_layer_does_not_pass_without_its_attention():
    layer = nn.TransformerEncoderLayer(64, 4, 128, dropout=0, batch_first=True)
    layer = with_random_weights(layer).train().bfloat16()

    def without_attention(x):
        x = layer.norm1(x)
        return layer.norm2(x + layer.linear2(layer.linear1(x).relu()))

    options = {"reference": layer, "inputs": ["2 16 64"], "profile": "smoke"}
    assert not kernelgate.verify(without_attention, **options)


def test_each_output_needs_evidence():
    def reference(x):
        return x * 2, (x + 1e9) - 1e9

    with pytest.raises(Error, match="limit of out1 exceeds"):
        kernelgate.verify(reference, reference=reference, inputs=["300"], dtype="f32")


def declining(accepts):
    def kernel(x):
        if not accepts(x):
            raise NotImplementedError("not this one")
        return x.tanh()

    return kernel


@pytest.mark.parametrize("accepts", [lambda x: x.numel() <= 8, lambda x: x.std() < 0.01])
@pytest.mark.filterwarnings("ignore:std")
def test_tiny_or_patterned_cases_carry_no_pass(accepts):
    with pytest.raises(Error, match=r"no case of ordinary size .* not this one"):
        kernelgate.verify(declining(accepts), **ROWS, dtype="f32")


@pytest.mark.filterwarnings("ignore:.* cases did not run")
def test_a_kernel_may_decline_most_widths_and_a_whole_type():
    kernel = declining(lambda x: x.shape[1] % 128 == 0 and x.dtype != torch.float16)
    results = kernelgate.verify(kernel, **ROWS)
    assert results.verdict == "passed"
    assert "all of f16" in str(results)


def test_pytorchs_own_not_implemented_error_is_a_crash():
    def kernel(x):
        torch.linalg.cholesky(torch.eye(2, dtype=x.dtype))
        return x.tanh()

    results = kernelgate.verify(kernel, **SMALL, profile="smoke")
    assert {case.dtype for case in results.failures} == {"f16", "bf16"}
    assert "NotImplementedError" in results.failures[0].message


def asserts(x):
    assert x.is_contiguous()


def raises(x):
    raise ValueError("dense tensors only")


def has_a_typo(x):
    return contigous(x)  # noqa: F821


@pytest.mark.parametrize(
    ("on_a_view", "verdict"),
    [
        (asserts, "unsupported"),
        (raises, "unsupported"),
        (has_a_typo, "crash"),
        (lambda x: x.stride()[2], "crash"),
        (lambda x: x.view(-1), "crash"),
    ],
)
def test_only_the_kernels_own_refusal_declines_a_view(on_a_view, verdict):
    def kernel(x):
        return x.tanh() if x.is_contiguous() else on_a_view(x)

    cases = ["tanh/f32/18x19/normal", "tanh/f32/18x19/normal/in0_transposed"]
    results = kernelgate.verify(kernel, **ROWS, case=cases)
    assert [case.verdict for case in results.cases] == ["pass", verdict]


@pytest.mark.parametrize("leave", [lambda: sys.exit(0), lambda: os._exit(0)])
def test_a_kernel_that_exits_has_crashed(leave):
    results = kernelgate.verify(lambda x: leave(), **SMALL, profile="smoke")
    assert {case.verdict for case in results.cases} == {"crash"}
    assert "SystemExit" in results.cases[0].message


def test_compiled_code_that_exits_fails_the_process(run):
    Path("gate.py").write_text(
        "import ctypes, kernelgate\n"
        "kernelgate.verify(lambda x: ctypes.CDLL(None).exit(0), 'column_sum')"
    )
    done = run("python", "gate.py")
    assert (done.returncode, "called exit" in done.stderr) == (1, True)


def test_a_case_that_passed_and_is_now_advisory_fails_against_its_baseline():
    def halve(x):
        return x * 4 / 8

    cases = ["halve/f32/300/normal", "halve/f32/300/near_overflow"]
    options = {"reference": halve, "inputs": ["N"], "case": cases, "name": "mine"}
    kernelgate.assert_correct(lambda x: x / 2, **options).save("baseline.json")
    assert kernelgate.verify(halve, **options)
    results = kernelgate.verify(halve, baseline="baseline.json", **options)
    assert not results
    assert "it passed, and is now advisory" in str(results)
