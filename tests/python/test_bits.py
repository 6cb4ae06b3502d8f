"""Bit patterns, and the types that quantised formats pack."""

import kernelgate
import pytest
from kernelgate import Input

torch = pytest.importorskip("torch")
E2M1 = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])
NARROW = ["float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz", "float8_e8m0fnu"]


def is_exact(reference, inputs, **options):
    """Whether it passes its own sweep, and fails with one bit changed in one element."""

    def one_bit_off(*tensors):
        result = reference(*tensors).contiguous().clone()
        result.view(-1)[-1:].view(torch.uint8)[0] ^= 1
        return result

    op = kernelgate.define(reference, inputs=inputs)
    kernelgate.assert_correct(reference, op, layouts=False, **options)
    return not kernelgate.verify(one_bit_off, op, profile="smoke", **options)


@pytest.mark.parametrize("name", NARROW)
def test_every_pattern_of_a_narrow_type_reads_as_in_pytorch(name):
    dtype = getattr(torch, name)
    patterns = torch.arange(256, dtype=torch.uint8)
    finite = patterns[patterns.view(dtype).float().isfinite()]
    as_bytes = {"reference": lambda bits: bits.view(dtype).double(), "inputs": [finite]}
    as_itself = {"reference": lambda x: x.double(), "inputs": [finite.view(dtype)]}
    for options in (as_bytes, as_itself):
        assert kernelgate.verify(options["reference"], **options, profile="smoke")


@pytest.mark.parametrize("name", NARROW)
def test_a_cast_to_a_narrow_type_rounds_as_in_pytorch(name):
    if name == "float8_e8m0fnu" and torch.tensor(7e-39).to(torch.float8_e8m0fnu).float() > 7e-39:
        pytest.skip("this PyTorch rounds a subnormal up to e8m0's second value")
    assert is_exact(lambda x: x.to(getattr(torch, name)), ["3 64"], dtype="bf16")


@pytest.mark.parametrize(
    ("source", "target"),
    [("f32", "int32"), ("f32", "uint8"), ("bf16", "uint16"), ("f16", "uint32"), ("e4m3", "int16")],
)
def test_a_view_as_another_type_is_exact(source, target):
    assert is_exact(lambda x: x.view(getattr(torch, target)), ["3 8"], dtype=source)


def test_signed_nibbles_are_unpacked_by_shifts():
    def unpack(words):
        return torch.stack([(words << shift) >> 28 for shift in range(0, 32, 4)], -1)

    assert is_exact(unpack, [Input("5 3", dtype="i32", range=(-(2**31), 2**31))])


def test_a_write_through_a_view_as_another_type_reaches_its_tensor():
    def absolute(x):
        y = x.clone()
        y.view(torch.int32)[1:] &= 0x7FFFFFFF
        return y

    assert is_exact(absolute, ["3 8"], dtype="f32")
    assert is_exact(absolute, lambda: torch.randn(3, 8))


def codes_of(x):
    """The nearest e2m1 code, with ties to the even one."""
    size = x.abs()[..., None]
    halves = (E2M1[1:] + E2M1[:-1]) / 2
    codes = torch.where(torch.arange(7) % 2 == 0, size > halves, size >= halves).sum(-1)
    codes = (codes + 8 * (x < 0)).to(torch.uint8)
    return (codes[..., ::2] | codes[..., 1::2] << 4).view(torch.float4_e2m1fn_x2)


def to_mxfp4(x, lowered=2):
    blocks = x.float().unflatten(-1, (-1, 32))
    exponent = (blocks.abs().amax(-1, keepdim=True).view(torch.int32) >> 23) - lowered
    scale = exponent.clamp(1, 254).to(torch.uint8).view(torch.float8_e8m0fnu)
    return codes_of(blocks / scale.float()), scale


def to_nvfp4(x, largest=6):
    blocks = x.float().unflatten(-1, (-1, 16))
    scale = (blocks.abs().amax(-1, keepdim=True) / largest).clamp(2**-6, 448)
    scale = scale.to(torch.float8_e4m3fn)
    return codes_of(blocks / scale.float()), scale


@pytest.mark.parametrize(("quantise", "wrong"), [(to_mxfp4, 1), (to_nvfp4, 7)])
def test_block_scaled_fp4_is_judged(quantise, wrong):
    op = kernelgate.define(lambda x: quantise(x), inputs=["4 64"], name="quantise")
    kernelgate.assert_correct(quantise, op, dtype="bf16")
    assert not kernelgate.verify(lambda x: quantise(x, wrong), op, dtype="bf16", profile="smoke")
    # Ties go away from zero.
    results = kernelgate.verify(lambda x: quantise(x.float() * (1 + 2**-12)), op, dtype="bf16")
    assert any("ties_6" in case.id for case in results.failures)


def test_packed_fp4_is_an_input_and_is_saved_as_safetensors_has_it():
    from safetensors.torch import load_file

    def dequantise(packed, scale):
        pairs = packed.view(torch.uint8).long()
        codes = torch.stack([pairs & 15, pairs >> 4], -1).flatten(-2)
        return torch.cat([E2M1, -E2M1])[codes] * scale.float()

    packed, scale = to_mxfp4(torch.randn(4, 64))
    op = kernelgate.define(dequantise, inputs=[packed, scale])
    kernelgate.assert_correct(dequantise, op)
    kernelgate.save_case("case", op, packed=packed, scale=scale)
    assert torch.equal(load_file("case")["packed"].view(torch.uint8), packed.view(torch.uint8))
    assert not kernelgate.verify(lambda *both: -dequantise(*both), op, files="case")


def test_the_exponent_of_frexp_is_exact_unless_it_is_unspecified():
    def by_bits(x):
        exponent = (x.view(torch.int32) >> 23 & 255) - 126
        return torch.where(x.abs() < 2**-126, x.frexp().exponent, exponent)

    op = kernelgate.define(lambda x: x.frexp().exponent, inputs=["3 8"])
    assert kernelgate.verify(by_bits, op, dtype="f32")
    assert not kernelgate.verify(lambda x: by_bits(x) - 1, op, dtype="f32", profile="smoke")
