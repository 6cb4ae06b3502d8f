"""Wrong kernels that only one kind of case shows, each beside its mended twin."""

import itertools
import math

import kernelgate
import pytest
from kernelgate import Error

torch = pytest.importorskip("torch")
nn = torch.nn
functional = nn.functional
SMALL = {"inputs": ["18 19"], "dtype": "f32"}


def failures_of(wrong, right, **options):
    op_options = {
        key: options.pop(key) for key in ("inputs", "backward", "allow") if key in options
    }
    op = kernelgate.define(options.pop("reference", right), **op_options)
    kernelgate.assert_correct(right, op, **options)
    results = kernelgate.verify(wrong, op, **options)
    assert not results
    return results.failures


def square(x):
    return x * x


@pytest.mark.parametrize("is_training", [torch.is_grad_enabled, None])
def test_the_path_without_gradients_is_checked_beside_the_backward_pass(is_training):
    def kernel(x):
        return x * x if (is_training() if is_training else x.requires_grad) else x * x.abs()

    failures = failures_of(kernel, square, backward=True, profile="smoke", **SMALL)
    assert "in a call without autograd" in failures[0].message


def test_the_path_under_no_grad_is_checked_without_a_backward_pass():
    failures = failures_of(lambda x: x * x * torch.is_grad_enabled(), square, **SMALL)
    assert [case.id for case in failures] == ["square/f32/18x19/normal/without_autograd"]


def test_a_gradient_is_checked_with_each_other_input_frozen():
    def kernel(a, b):
        return a * b if a.requires_grad == b.requires_grad else a * b + (a - a.detach())

    failures = failures_of(kernel, lambda a, b: a * b, inputs=["300", "300"], backward=True)
    assert {case.id.rpartition("/")[2] for case in failures} == {"b_frozen"}


@pytest.mark.slow
@pytest.mark.parametrize(("inputs", "backward"), [(["M N"], True), (["M 768"], False)])
def test_each_type_has_a_case_of_millions_of_elements(inputs, backward):
    def norm(x):
        return functional.rms_norm(x.float(), x.shape[-1:]).to(x.dtype)

    def kernel(x):
        if x.numel() > 2**21:
            raise RuntimeError("too many blocks")
        return norm(x)

    options = {"inputs": inputs, "backward": backward, "dtype": "bf16", "layouts": False}
    assert not kernelgate.verify(kernel, reference=norm, **options)


@pytest.mark.parametrize("count", [1, 4])
def test_two_calls_may_not_share_an_output(count):
    ring = itertools.cycle(torch.empty(count, 18, 19))

    def kernel(x):
        return torch.mul(x, x, out=next(ring))

    (failure,) = failures_of(kernel, square, **SMALL)
    assert failure.id.endswith("overlapping_calls")


def test_two_calls_of_a_built_in_operator_may_not_share_an_output():
    y = torch.empty(8)

    def kernel(x):
        return y.copy_(x.double().sum(0))

    options = {"framework": "torch", "dtype": "f32", "shape": (40, 8)}
    (failure,) = kernelgate.verify(kernel, "column_sum", **options).failures
    assert failure.id.endswith("overlapping_calls")


@pytest.mark.parametrize("take", [lambda saved: saved[-1], list.pop])
def test_two_calls_may_not_share_a_saved_tensor(take):
    saved = []

    class Square(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            saved.append(x.clone())
            return x * x

        @staticmethod
        def backward(ctx, dy):
            return 2 * take(saved) * dy

    failures = failures_of(Square.apply, square, backward=True, **SMALL)
    assert failures[0].id.endswith("overlapping_calls")


def test_a_layer_that_is_applied_twice_may_not_keep_one_input_for_each_weight():
    saved = {}

    class Scale(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, weight):
            ctx.save_for_backward(weight)
            saved[weight.data_ptr()] = x.clone()
            return x * weight

        @staticmethod
        def backward(ctx, dy):
            (weight,) = ctx.saved_tensors
            return dy * weight, (dy * saved[weight.data_ptr()]).sum(0)

    options = {"inputs": ["18 19", "19"], "backward": True, "dtype": "f32"}
    (failure,) = failures_of(Scale.apply, lambda x, weight: x * weight, **options)
    assert failure.id.endswith("overlapping_calls")


def test_a_backward_pass_may_not_overwrite_what_was_saved():
    class Square(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.slope = 2 * x
            return x * x

        @staticmethod
        def backward(ctx, dy):
            return ctx.slope.mul_(dy).clone()

    (failure,) = failures_of(Square.apply, square, backward=True, **SMALL)
    assert failure.id.endswith("backward_twice")


def test_a_guard_for_a_probability_of_zero_may_not_be_left_out():
    def entropy(x):
        return torch.xlogy(x.softmax(-1), x.softmax(-1)).sum(-1)

    failures = failures_of(lambda x: (x.softmax(-1) * x.log_softmax(-1)).sum(-1), entropy, **SMALL)
    assert any("/leading_inf" in case.id for case in failures)


def test_sparse_rows_and_sorted_indices_have_cases():
    def totals(x, ids):
        return x.new_zeros(16, 131).index_add(0, ids, x)

    def kernel(x, ids):
        is_live = (x[:, :16] != 0).any(-1, keepdim=True)
        has_gaps = ids.diff().ge(0).all() and ids.diff().gt(1).any()
        return totals(x * is_live, ids) + has_gaps

    inputs = ["70 131", kernelgate.Input("70", dtype="i64", range=(0, 16))]
    ids = {case.id for case in failures_of(kernel, totals, inputs=inputs, dtype="f32")}
    assert {"totals/f32/70x131/sparse/data_in_x", "totals/f32/70x131/sorted/data_in_ids"} <= ids


class WithoutStatistics(nn.BatchNorm1d):
    def forward(self, x):
        if self.training:
            return functional.batch_norm(x, None, None, self.weight, self.bias, True)
        return x / math.sqrt(1 + self.eps) * self.weight + self.bias


@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize("training", [False, True])
def test_a_batch_norm_must_use_and_update_its_running_statistics(training, backward):
    reference, right, wrong = (
        kind(16).train(training) for kind in (nn.BatchNorm1d, nn.BatchNorm1d, WithoutStatistics)
    )
    options = {"reference": reference, "inputs": ["20 16"], "backward": backward}
    kernelgate.assert_correct(right, **options)
    assert not kernelgate.verify(wrong, profile="smoke", **options)
    assert reference.running_mean.count_nonzero() == 0


def test_statistics_have_the_type_of_a_16_bit_example():
    reference, kernel = (nn.BatchNorm1d(16).eval().bfloat16() for _ in range(2))
    inputs = [torch.linspace(-2, 2, 320).view(20, 16).bfloat16()]
    results = kernelgate.assert_correct(kernel, reference=reference, inputs=inputs, profile="smoke")
    assert {case.dtype for case in results.cases} == {"bf16"}


def test_a_function_must_follow_the_ones_and_zeros_of_a_reference_module():
    norm = nn.BatchNorm1d(16).eval()
    options = {"reference": norm, "inputs": ["20 16"], "profile": "smoke"}
    kernelgate.assert_correct(lambda x: norm(x), **options)
    with pytest.raises(Error, match=r"inconclusive: .* weight, bias, running_mean, running_var"):
        kernelgate.verify(
            lambda x: x / math.sqrt(1 + norm.eps) * norm.weight + norm.bias, **options
        )
    assert (norm.weight == 1).all()
    assert (norm.running_mean == 0).all()


def with_lengths(x, lengths):
    return torch.where(torch.arange(8) < lengths[:, None], x, 0)


@pytest.mark.parametrize(
    ("reference", "example"),
    [
        (lambda x, index: x[index], torch.arange(8)),
        (lambda x, index: x.gather(1, index.long()), torch.arange(8).int().expand(8, 8)),
        (lambda x, index: functional.embedding(index, x), torch.arange(8)),
        (lambda x, index: torch.zeros_like(x).index_copy(0, index, x), torch.arange(8)),
        (lambda x, index: torch.zeros_like(x).index_add(0, index, x), torch.arange(8)),
        (lambda x, mask: torch.where(mask, x, 0), torch.ones(8, 8, dtype=torch.bool)),
        (lambda x, mask: x.masked_fill(mask, 0), torch.zeros(8, dtype=torch.bool)),
        (lambda x, mask: x * mask, torch.ones(8, 8, dtype=torch.int64)),
        (with_lengths, torch.full((8,), 8)),
        (lambda x, positions: x + (positions - torch.arange(8)), torch.arange(8)),
    ],
)
def test_an_example_of_indices_or_a_mask_is_varied(reference, example):
    inputs = [torch.randn(8, 8, generator=torch.Generator().manual_seed(0)), example]
    failures = failures_of(lambda x, _: x.clone(), reference, inputs=inputs, layouts=False)
    assert any(case.id.endswith("normal/other_indices") for case in failures)


@pytest.mark.parametrize("ends", [(1, 999), (0, 998)])
def test_varied_indices_reach_both_ends_of_a_long_table(ends):
    inputs = [torch.ones(1000, 4), torch.arange(1, 25)]
    failures_of(lambda x, at: x[at.clamp(*ends)], lambda x, at: x[at], inputs=inputs)


def test_offsets_and_ignored_labels_keep_their_values():
    offsets, labels = torch.tensor([0, 3, 8]), torch.tensor([1, -100, 1])
    seen = set()

    def reference(x, offsets, labels):
        return functional.cross_entropy(x + offsets[:, None], labels, reduction="none")

    def kernel(x, own_offsets, own_labels):
        assert own_offsets.equal(offsets)
        assert own_labels[1] == -100
        seen.update(own_labels.tolist())
        return reference(x, own_offsets, own_labels)

    results = kernelgate.verify(kernel, reference=reference, inputs=["3 5", offsets, labels])
    assert {case.verdict for case in results.cases if "normal/other_" in case.id} == {"pass"}
    assert {-100, 1} < seen <= {-100, *range(5)}


@pytest.mark.parametrize(
    "reference",
    [
        square,
        torch.tanh,
        functional.leaky_relu,
        lambda x: x.softmax(-1),
        lambda x: x @ x.T,
        lambda x: x.mean(-1),
        lambda x: x.flip(0),
        lambda x: x * (1 / x.norm()).clamp(max=1),
    ],
)
def test_a_swallowed_nan_fails(reference):
    def kernel(x):
        return reference(x).nan_to_num(posinf=math.inf, neginf=-math.inf)

    failures = failures_of(kernel, lambda x: reference(x), layouts=False, **SMALL)
    assert any("/nan_last" in case.id for case in failures)


@pytest.mark.parametrize(
    ("reference", "kernel"),
    [
        (lambda x: x.relu(), lambda x: torch.fmax(x, x.new_zeros(()))),
        (
            lambda x: x.clamp(-1, 1) * 3,
            lambda x: x.fmax(x.new_tensor(-1)).fmin(x.new_tensor(1)) * 3,
        ),
        (lambda x: x.amax(-1), lambda x: torch.where(x.isnan(), -math.inf, x).amax(-1)),
        (lambda x: x @ torch.ones(19, 19).triu(), lambda x: x.cumsum(-1)),
    ],
)
def test_a_nan_may_be_dropped_by_a_maximum_or_by_skipping_zeros(reference, kernel):
    kernelgate.assert_correct(kernel, reference=reference, **SMALL)


def to_fp4(x, nearest):
    step = torch.where(x.abs() < 2, 0.5, torch.where(x.abs() < 4, 1.0, 2.0))
    return (nearest(x / step) * step).clamp(-6, 6)


def largest(x):
    return x.abs().amax(-1, keepdim=True).clamp(min=1e-6)


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
@pytest.mark.parametrize(
    "quantise",
    [
        to_fp4,
        lambda x, nearest: to_fp4(x / (largest(x) / 6), nearest),
        lambda x, nearest: to_fp4(x / torch.exp2(largest(x).log2().floor() - 2), nearest),
        lambda x, nearest: nearest(x * (127 / largest(x))),
        lambda x, nearest: nearest(x / (largest(x) / 127)).clamp(-128, 127).to(torch.int8),
    ],
)
def test_a_quantiser_must_round_ties_as_its_reference_does(quantise, dtype):
    def half_away(x):
        return torch.where((x - x.trunc()).abs() == 0.5, x + x.sign() / 2, x.round())

    failures = failures_of(
        lambda x: quantise(x.float(), half_away),
        lambda x: quantise(x.float(), torch.round),
        inputs=["16 32"],
        dtype=dtype,
        layouts=False,
    )
    assert any("/ties_" in case.id for case in failures)


def test_tf32_takes_nothing_from_operands_that_it_holds():
    def product(a, b, factor=1.0):
        return (a.float() @ b.float() * factor).to(a.dtype)

    options = {"inputs": ["16 32", "32 16"], "allow": "tf32", "dtype": "f16", "profile": "smoke"}
    failures_of(lambda a, b: product(a, b, 1.002), product, reference=torch.mm, **options)
