"""Right kernels in styles that a limit could mistake for faults."""

import math

import kernelgate
import numpy as np
import pytest

torch = pytest.importorskip("torch")


def rms_norm(x, weight, eps=1e-6):
    wide = x.float()
    return (wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + eps)).to(x.dtype) * weight


def test_an_rms_norm_in_plain_jax(jax):
    def kernel(x, weight, eps=1e-6):
        wide = x.astype("float32")
        inverse = jax.lax.rsqrt((wide * wide).mean(-1, keepdims=True) + eps)
        return (wide * inverse).astype(x.dtype) * weight

    options = {"reference": rms_norm, "inputs": ["18 131", "131"], "framework": "jax"}
    kernelgate.assert_correct(jax.jit(kernel), **options)
    kernelgate.assert_correct(jax.jit(kernel), backward=True, dtype="f32", **options)


@pytest.mark.parametrize(
    "formula",
    [
        lambda a, b: a // b,
        lambda a, b: a % b,
        lambda a, b: a.fmod(b),
        lambda a, b: a.div(b, rounding_mode="trunc"),
    ],
)
def test_a_division_to_whole_numbers_against_itself(formula):
    options = {"reference": formula, "inputs": ["18 131", "18 131"], "layouts": False}
    kernelgate.assert_correct(formula, **options)
    assert not kernelgate.verify(lambda a, b: formula(a, b) + 1, profile="smoke", **options)


def test_a_16_bit_linear_layer_against_itself_on_views():
    def linear(x, weight, bias):
        return torch.nn.functional.linear(x, weight, bias)

    options = {"reference": linear, "inputs": ["2 18 8", "8 8", "8"], "dtype": "bf16"}
    kernelgate.assert_correct(linear, **options)
    assert not kernelgate.verify(lambda x, w, b: x @ w.T + b, profile="smoke", **options)


def running_sum(terms):
    return torch.from_numpy(np.add.accumulate(terms.numpy(), -1)[..., -1].copy())


@pytest.mark.parametrize("reference", [lambda x: x.square().sum(-1), lambda x: (x @ x.T).diag()])
def test_one_running_sum_of_squares_passes_standard_and_gets_no_more_than_it_needs(reference):
    op = kernelgate.define(reference, inputs=["M N"], name="squares")
    patterns = ["normal", "constant", "large_square_first", "outliers"]
    options = {"op": op, "case": [f"squares/f32/2x65537/{data}" for data in patterns]}
    kernelgate.assert_correct(lambda x: running_sum(x * x), **options)
    assert not kernelgate.verify(lambda x: running_sum(x * x), level="strict", **options)
    # The worst case of this order would be 0.4%.
    off = kernelgate.verify(lambda x: (x * x).sum(-1) * 1.001, **options)
    assert "squares/f32/2x65537/normal" in {case.id for case in off.failures}


def merged(a, b, lse_a, lse_b):
    lse = torch.logaddexp(lse_a, lse_b)
    shift = torch.where(lse == -math.inf, 0, lse)
    return a * (lse_a - shift).exp() + b * (lse_b - shift).exp(), lse


def merge_kernel(handles_empty):
    def kernel(a, b, lse_a, lse_b):
        largest = torch.maximum(lse_a, lse_b)
        shift = torch.where(largest.isinf() & handles_empty, 0, largest)
        weight_a, weight_b = (lse_a - shift).exp(), (lse_b - shift).exp()
        total = weight_a + weight_b
        divisor = torch.where((total == 0) & handles_empty, 1, total)
        return a * (weight_a / divisor) + b * (weight_b / divisor), shift + total.log()

    return kernel


def test_a_merge_of_attention_states_fails_only_if_it_mishandles_empty_ones():
    options = {"reference": merged, "inputs": ["18 131"] * 4, "dtype": "f32", "layouts": False}
    kernelgate.assert_correct(merge_kernel(True), **options)
    assert not kernelgate.verify(merge_kernel(False), **options)


def delta_rule(k, v, decay, beta):
    state, outputs = k.new_zeros(k.shape[1], v.shape[1]), []
    for step in range(len(k)):
        state = state * decay[step]
        state = state + torch.outer(k[step], (v[step] - k[step] @ state) * beta[step])
        outputs.append(k[step] @ state)
    return torch.stack(outputs)


def chunked_delta_rule(decays_between):
    def kernel(k, v, decay, beta):
        weights = (k.double() @ k.double().T) * decays_between(decay.double())
        mixing = torch.eye(len(k)) + weights.tril(-1) * beta[:, None]
        updates = torch.linalg.solve_triangular(
            mixing, v.double() * beta[:, None], upper=False, unitriangular=True
        )
        return (weights.tril() @ updates).float()

    return kernel


def test_a_chunked_delta_rule_may_spread_a_nan_but_not_divide_by_its_decay():
    def by_products(decay):
        steps = decay[:, None].expand(-1, len(decay))
        return torch.where(torch.ones_like(steps).tril(-1) > 0, steps, 1).cumprod(0)

    def by_division(decay):
        running = decay.float().cumprod(0)
        return running[:, None] / running

    unit = kernelgate.Input("4", range=(0, 1))
    inputs = [kernelgate.Input("4 3", range=(-1, 1)), "4 3", unit, unit]
    options = {"reference": delta_rule, "inputs": inputs, "dtype": "f32", "layouts": False}
    results = kernelgate.assert_correct(chunked_delta_rule(by_products), **options)
    assert any("/nan_last" in case.id and case.verdict == "advisory" for case in results.cases)
    assert not kernelgate.verify(chunked_delta_rule(by_division), **options)


def test_a_nan_from_a_mask_of_minus_infinity_still_fails():
    def kernel(x):
        return torch.where(x[:, :1] == -math.inf, math.nan, x.log_softmax(-1))

    options = {"reference": lambda x: x.log_softmax(-1), "inputs": ["18 19"], "dtype": "f32"}
    assert any("/leading_inf" in case.id for case in kernelgate.verify(kernel, **options).failures)
