"""Kernels that compute as a GPU's libraries do, modelled on the CPU."""

import kernelgate
import pytest

torch = pytest.importorskip("torch")

from deep_blocks import BLOCKS, Eager  # noqa: E402
from deep_kernels import WithProduct  # noqa: E402
from tensor_cores import CORES  # noqa: E402

functional = torch.nn.functional
SIXTEEN_BITS = [("A100", "fp16"), ("A100", "bf16"), ("H100", "fp16"), ("H100", "bf16")]
TF32 = [("A100", "tf32"), ("H100", "tf32")]


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def judged(kernel, reference, inputs, **options):
    return kernelgate.verify(kernel, reference=reference, inputs=inputs, profile="smoke", **options)


def needs(allow, kernel, reference, inputs, **options):
    """Whether it fails by default, is told of `allow`, and passes with that."""
    told = f'this case passes at standard with allow="{allow}"'
    failed = judged(kernel, reference, inputs, **options)
    return told in str(failed) and judged(kernel, reference, inputs, allow=allow, **options).passed


def factors(dtype, terms, offset=0.0):
    return [(torch.randn(shape) + offset).to(dtype) for shape in ((24, terms), (terms, 20))]


def product(a, b):
    return a @ b


def test_the_models_cut_off_terms_as_the_hardware_does():
    # The A100 keeps one bit below f32's last, and the H100 two.
    small = torch.tensor([[1.0, *[2.0**-13] * 4]])
    partner = torch.tensor([[1.0, *[2.0**-12] * 4]]).T
    assert CORES["A100"]["fp16"](small, partner) == 1
    assert CORES["H100"]["fp16"](small, partner) == 1 + 2.0**-23
    assert CORES["H100"]["fp16"](-small[:, :4], partner[:4]) == -1


@pytest.mark.parametrize(("gpu", "name"), SIXTEEN_BITS)
@pytest.mark.parametrize("offset", [0.0, 1.0])
def test_a_16_bit_product_passes_by_default(gpu, name, offset):
    core = CORES[gpu][name]
    inputs = factors(core.dtype, 4096, offset)
    assert judged(lambda a, b: core(a, b).to(a.dtype), product, inputs)
    assert judged(core.__call__, lambda a, b: a.float() @ b.float(), inputs)


@pytest.mark.parametrize(("gpu", "name"), TF32)
def test_a_tf32_product_is_told_of_its_allow(gpu, name):
    assert needs("tf32", CORES[gpu][name].__call__, product, factors(torch.float32, 512))


@pytest.mark.parametrize("name", ["E4M3", "E5M2"])
@pytest.mark.parametrize(("terms", "offset"), [(128, 0.0), (4096, 0.0), (1024, 1.0)])
def test_an_fp8_product_is_told_of_its_allow(name, terms, offset):
    core = CORES["H100"][name]

    def scaled(a, b):
        one = torch.ones(())
        return torch._scaled_mm(a, b.T.contiguous().T, one, one, out_dtype=torch.float32)

    inputs = [torch.randn(shape).add(offset).to(core.dtype) for shape in ((32, terms), (terms, 16))]
    assert needs("fp8_accumulate", core.__call__, scaled, inputs)
    assert not judged(lambda a, b: core(a, b) * 1.2, scaled, inputs, allow="fp8_accumulate")


@pytest.mark.slow
@pytest.mark.parametrize(("gpu", "name"), SIXTEEN_BITS + TF32)
@pytest.mark.parametrize("block", ["attention", "decoder"])
def test_a_block_on_tensor_cores_passes(gpu, name, block):
    core, block = CORES[gpu][name], BLOCKS[block]
    x, *weights = block.inputs(core.dtype)
    arguments = block.by(WithProduct(core)), block.by(Eager()), [x[:24], *weights]
    if name == "tf32":
        assert needs("tf32", *arguments, backward=True)
    else:
        assert judged(*arguments, backward=True)


def summed_in_16_bits(terms_at_once):
    def kernel(a, b):
        pairs = zip(a.split(terms_at_once, 1), b.split(terms_at_once), strict=True)
        return sum((left.float() @ right.float()).to(a.dtype) for left, right in pairs)

    return kernel


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_an_accumulator_in_16_bits_fails_even_where_a_split_is_allowed(dtype):
    inputs = factors(dtype, 4096)
    assert not judged(summed_in_16_bits(16), product, inputs)
    assert not judged(summed_in_16_bits(16), product, inputs, allow="split_k")


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("parts", [2, 16])
def test_partial_sums_in_16_bits_are_told_of_their_allow(dtype, parts):
    assert needs("split_k", summed_in_16_bits(1024 // parts), product, factors(dtype, 1024))


def test_a_convolution_by_fft_is_told_of_its_allow():
    def by_fft(x, weight, error=1.0):
        spectra = torch.fft.rfft2(x)[:, None] * torch.fft.rfft2(weight, x.shape[2:]).conj()
        return torch.fft.irfft2(spectra.sum(2), x.shape[2:])[..., :-4, :-4] * error

    x = torch.randn(2, 3, 32, 32)
    x[:, :, 5, 5] = 3000
    inputs = [x, torch.randn(4, 3, 5, 5)]
    reference = lambda x, weight: functional.conv2d(x, weight)  # noqa: E731
    assert needs("fft", lambda x, weight: by_fft(x, weight), reference, inputs)
    assert not judged(lambda x, weight: by_fft(x, weight, 1.001), reference, inputs, allow="fft")


class FlashAttention(torch.autograd.Function):
    """It rounds where FlashAttention-2 does: P, O and dS are in the input's type."""

    @staticmethod
    def forward(context, q, k, v):
        scores = q.float() @ k.float().mT * q.shape[-1] ** -0.5
        weights = (scores - scores.amax(-1, keepdim=True)).exp()
        out = (weights.to(q.dtype).float() @ v.float() / weights.sum(-1, keepdim=True)).to(q.dtype)
        context.save_for_backward(q, k, v, out, scores.logsumexp(-1, keepdim=True))
        return out

    @staticmethod
    def backward(context, upstream):
        q, k, v, out, logsumexp = (tensor.float() for tensor in context.saved_tensors)
        dtype, scale, upstream = upstream.dtype, q.shape[-1] ** -0.5, upstream.float()
        weights = (q @ k.mT * scale - logsumexp).exp()
        of_weights = upstream @ v.mT - (upstream * out).sum(-1, keepdim=True)
        of_scores = (weights * of_weights).to(dtype).float()
        dv = weights.to(dtype).float().mT @ upstream
        return (of_scores @ k * scale).to(dtype), (of_scores.mT @ q * scale).to(dtype), dv.to(dtype)


def attention(q, k, v):
    return functional.scaled_dot_product_attention(q, k, v)


@pytest.mark.parametrize(("dtype", "length"), [("f16", 64), ("bf16", 64), ("bf16", 1024)])
def test_a_backward_pass_that_rounds_as_flash_attention_does_is_judged_and_passes(dtype, length):
    op = kernelgate.define(attention, inputs=["M D", "N D", "N D"], backward=True)
    case = f"attention/{dtype}/{length}x64x{length}/normal"
    results = kernelgate.verify(FlashAttention.apply, op, case=case)
    assert results.passed
    assert results.cases[0].sensitivity < 0.02


@pytest.mark.slow
def test_such_a_backward_pass_passes_the_sweep_at_one_shape():
    op = kernelgate.define(attention, inputs=["M D", "N D", "N D"], backward=True)
    kernelgate.assert_correct(FlashAttention.apply, op, dtype=["f16", "bf16"], shape=(64, 64, 64))
