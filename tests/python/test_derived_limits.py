"""What the derived limits let through, and what they catch."""

import re
from pathlib import Path

import kernelgate
import pytest
from kernelgate import Input

torch = pytest.importorskip("torch")
functional = torch.nn.functional
ROOT = Path(__file__).parents[2]

# PyTorch is its own kernel. That checks each lowering's value, and that its bound holds.
FORMULAS = {
    "functions": lambda x: x.tanh().asin() + x.erfc().log1p() * x.sin().acos() - x.atan().tan(),
    "activations": lambda x: functional.mish(x) + functional.elu(x) * functional.hardswish(x),
    "powers": lambda x: x.abs().add(1).pow(x) + x**3 - 2**x + x.expm1().cosh().log2(),
    "steps": lambda x: (x * 4).round() + x.floor() * x.sign() + (x * 9).int() % 4,
    "extremes": lambda x: x.amax(0) - x.min(1, keepdim=True).values + x.argmax(1, keepdim=True),
    "scans": lambda x: x.cumsum(0) + x.cummax(1).values * x.sigmoid().cumprod(1),
    "statistics": lambda x: x.std(0) * x.logsumexp(1, keepdim=True) / x.norm(),
    "views": lambda x: torch.cat([x.T.flip(0)[1:], x.roll(1, 0).T[::2]]).repeat(1, 2).tril(),
    "gather": lambda x: x.gather(1, x.argmin(1, keepdim=True)) + x[torch.tensor([0, 2, 0])].sum(),
    "scatter": lambda x: x.index_add(0, torch.tensor([1, 1]), x[:2]),
    "assignment": lambda x: x.clone().index_fill_(1, torch.tensor([0]), 3).mul_(x),
    "einsum": lambda x: torch.einsum("ik,jk,jl->il", x, x, x),
    "convolution": lambda x: functional.conv2d(x[None], x[None, None, :3, :2], None, 2, 1),
    "pooling": lambda x: functional.max_pool1d(x, 3, 2, 1) + functional.avg_pool1d(x, 3, 2, 1),
    "norms": lambda x: functional.layer_norm(x, x.shape[1:]) * functional.group_norm(x[None], 1),
    "attention": lambda x: functional.scaled_dot_product_attention(x, x, x, is_causal=True),
}


@pytest.mark.parametrize("name", FORMULAS)
def test_pytorch_passes_its_own_formula_and_fails_when_slightly_off(name):
    formula = FORMULAS[name]
    op = kernelgate.define(formula, inputs=["M N"], backward=name not in ("steps", "scans"))
    options = {"op": op, "dtype": "f32", "shape": [(5, 7), (9, 4)], "profile": "smoke"}
    kernelgate.assert_correct(formula, **options)
    assert not kernelgate.verify(lambda x: formula(x) * 1.001, **options)


@pytest.mark.slow
def test_tf32_operands_fail_a_long_product_unless_they_are_allowed():
    def in_tf32(a, b):
        a, b = ((one.view(torch.int32) + 0x1000 & -0x2000).view(torch.float32) for one in (a, b))
        return a @ b

    options = {"reference": torch.mm, "inputs": ["256 4096", "4096 256"]}
    options |= {"dtype": "f32", "profile": "smoke"}
    assert kernelgate.verify(torch.mm, **options)
    refused = kernelgate.verify(in_tf32, **options)
    assert not refused
    assert 'passes at standard with allow="tf32"' in str(refused)
    allowed = kernelgate.verify(in_tf32, allow="tf32", **options)
    assert allowed
    assert "Allowed for mm: tf32" in str(allowed)


def test_an_order_of_factors_that_overflows_sooner_is_no_failure():
    options = {"inputs": ["N", "N"], "dtype": "f32", "shape": 131}
    for reference, kernel in (
        (lambda a, b: a * (b * b.sigmoid()), lambda a, b: a * b * b.sigmoid()),
        (
            lambda a, b: a / (b.abs().sqrt() * 32 + 1),
            lambda a, b: a / ((b.abs() * 1024).sqrt() + 1),
        ),
    ):
        kernelgate.assert_correct(kernel, reference=reference, **options)


def test_an_exponential_that_gives_up_before_it_must_fails():
    x = torch.linspace(70, 86, 17)
    options = {"reference": torch.exp, "inputs": (x,), "profile": "smoke"}
    assert not kernelgate.verify(lambda x: x.clamp(max=80).exp(), **options)


def test_fast_math_allows_an_approximate_tanh():
    options = {"reference": torch.tanh, "inputs": ["N"], "dtype": "f32", "profile": "smoke"}
    assert not kernelgate.verify(lambda x: x.tanh() * (1 + 2**-12), **options)
    assert kernelgate.verify(lambda x: x.tanh() * (1 + 2**-12), allow="fast_math", **options)


def test_fp8_accumulate_allows_short_sums_of_fp8_products():
    def product(a, b):
        return a.float() @ b.float()

    def in_13_bits(a, b):
        return (product(a, b).view(torch.int32) & -(1 << 10)).view(torch.float32)

    inputs = [Input("16 64", dtype="e4m3"), Input("64 16", dtype="e4m3")]
    options = {"reference": product, "inputs": inputs, "profile": "smoke"}
    assert not kernelgate.verify(in_13_bits, **options)
    assert kernelgate.verify(in_13_bits, allow="fp8_accumulate", **options)


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
def test_zeros_fail_a_very_long_softmax(dtype):
    options = {"inputs": ["2 393216"], "dtype": dtype, "profile": "smoke"}
    op = kernelgate.define(
        lambda x: x.float().softmax(-1).to(x.dtype), inputs=options.pop("inputs")
    )
    assert kernelgate.verify(lambda x: x.softmax(-1), op=op, **options)
    assert not kernelgate.verify(torch.zeros_like, op=op, **options)


@pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e5m2"])
def test_every_fp8_value_and_every_tie_converts_as_in_pytorch(name):
    dtype = getattr(torch, name)
    every = torch.arange(256, dtype=torch.uint8).view(dtype)
    values = every.float()[every.float().isfinite()].sort().values
    ties = (values[1:] + values[:-1]) / 2
    near = torch.cat([values, ties, ties.nextafter(values[1:]), ties.nextafter(values[:-1])])
    options = {"profile": "smoke", "level": "strict"}
    for convert, x in ((lambda x: x.float(), every), (lambda x: x.to(dtype), near)):
        kernelgate.assert_correct(convert, reference=convert, inputs=(x,), **options)
    assert not kernelgate.verify(
        lambda x: (x * 1.000001).to(dtype), reference=convert, inputs=(near,), **options
    )


def test_the_engine_scores_a_suite_and_says_what_is_wrong(torch):
    from kernelgate.selftest.__main__ import score
    from kernelgate.selftest._suite import Suite

    def double(x):
        return 2 * x

    options = {"inputs": ["N"], "dims": {"N": 300}}
    faults = {"triples": lambda x: 3 * x, "has no fault": lambda x: x + x}
    suite = Suite(double, options, sound={"doubles": double}, faults=faults)
    report = score([suite], seed=0, with_faults=True)
    assert not report
    assert "2 planted faults: 1 caught at strict, 1 at standard, 1 by the usual test" in str(report)
    assert re.findall("wrong: .*", str(report)) == ["wrong: double, has no fault, reaches strict"]
    assert score([suite], seed=1, with_faults=False)


@pytest.mark.slow
def test_the_selftest_catches_every_fault_and_passes_every_sound_variant(run):
    done = run("python", "-m", "kernelgate.selftest", timeout=1800)
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(re.search(r"(\d+) planted faults", done.stdout)[1]) >= 60
    assert int(re.search(r"(\d+) sound variants", done.stdout)[1]) >= 30


@pytest.mark.slow
def test_formulas_catch_nearly_all_that_the_hand_written_limits_catch(run):
    assert run("python", ROOT / "examples/built_in_definitions.py", ".").returncode == 0
    flags = [word for path in Path().glob("*.json") for word in ("--operator", path)]
    report = run("kernelgate", "selftest", *flags, timeout=1800).stdout
    assert int(re.search(r"(\d+) planted faults", report)[1]) >= 42
    assert set(re.findall(r"^wrong: \w+, (.*), reaches", report, re.MULTILINE)) == {
        # The NaN reaches the other elements through a clamp, which may drop it.
        "a NaN norm means no clipping",
        "the sum stops at an infinity, before a NaN",
        # A defined operator's sizes start from 1.
        "an empty batch returns the last one's sums",
    }
    assert re.search(r"sound variants: .* 0 at standard", report)
