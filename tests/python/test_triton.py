"""Triton kernels under its interpreter: the example, and faults planted in it."""

from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
SOURCE = (EXAMPLES / "triton_rms_norm.py").read_text()
FAULTS = {
    "missing_mask": (
        "values = tl.load(x + row * x_stride + columns, mask=inside, other=0)",
        "values = tl.load(x + row * x_stride + columns)",
        "a load past the end of x in forward_kernel",
    ),
    "ignored_stride": ("rstd, x.stride(0), n, eps", "rstd, n, n, eps", "an input is a view"),
    "store_past_the_end": (
        "values * inverse * weights, mask=inside)",
        "values * inverse * weights)",
        "a write past the end of the tensor from new_empty at store_past_the_end.py",
    ),
    "lost_gradient_term": ("inverse * (q - projection)", "inverse * q", "dx["),
}


@pytest.mark.slow
def test_the_example_passes_from_pytest(triton, run):
    done = run(
        "python",
        "-m",
        "pytest",
        "--rootdir=.",
        "-c",
        "/dev/null",
        "-p",
        "no:cacheprovider",
        EXAMPLES / "test_triton_rms_norm.py",
    )
    assert "1 passed" in done.stdout, done.stdout


@pytest.mark.slow
def test_each_fault_planted_in_the_example_fails(triton, run):
    for name, (sound, faulty, _) in FAULTS.items():
        assert SOURCE.count(sound) == 1
        Path(f"{name}.py").write_text(SOURCE.replace(sound, faulty))
    script = f"""
import importlib, kernelgate, pathlib
cases = ["reference/f32/2x6/normal", "reference/f32/2x6/normal/x_sliced"]
for name in {list(FAULTS)}:
    own = importlib.import_module(name)
    results = kernelgate.verify(own.RMSNorm.apply, reference=own.reference, inputs=["M N", "N"],
                                backward=True, case=cases)
    assert not results, name
    pathlib.Path(name + ".txt").write_text(str(results))
"""
    done = run("python", "-c", script)
    assert done.returncode == 0, done.stderr
    for name, (*_, message) in FAULTS.items():
        assert message in Path(f"{name}.txt").read_text()


BF16 = """
import kernelgate, torch, triton, triton.language as tl

@triton.jit
def kernel(a, b, y):
    block = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
    left, right = tl.load(a + block), tl.load(b + block)
    larger = tl.where(left > right, left, -right)
    product = tl.dot(left * right + 0.5, larger).to(tl.bfloat16)
    tl.store(y + block, product + tl.sum(left, 0)[None, :])

def mine(a, b):
    y = torch.empty_like(a)
    kernel[(1,)](a, b, y)
    return y

def reference(a, b):
    return (a * b + 0.5) @ torch.where(a > b, a, -b) + a.sum(0)

def outside_the_gate():
    try:
        return mine(a, b).view(torch.int16).tolist()
    except triton.TritonError as error:  # Triton 3.6 has no bf16 constants.
        return str(error)

a, b = torch.randn(2, 16, 16).bfloat16()
before = outside_the_gate()
results = kernelgate.verify(mine, reference=reference, inputs=[a, b], profile="smoke")
print(bool(results), before == outside_the_gate())
"""


@pytest.mark.slow
def test_the_interpreters_bf16_is_a_gpus_only_while_the_gate_runs(triton, run):
    Path("bf16.py").write_text(BF16)
    done = run("python", "bf16.py")
    assert done.stdout == "True True\n", done.stderr


AS_ON_A_GPU = """
import kernelgate, torch, triton, triton.language as tl
from triton.language.extra import libdevice
from triton.language.extra.libdevice import rsqrt

@triton.jit
def kernel(x, y, gain):
    lanes = tl.arange(0, 8)
    values = tl.load(x + lanes).to(tl.float32)
    tl.argmax(values + float("nan"), 0)
    tl.store(y + lanes, libdevice.tanh(values) * rsqrt(gain.to(tl.float32)))

def mine(x):
    y = torch.empty_like(x)
    kernel[(1,)](x, y, 4.0)
    return y

kernelgate.assert_correct(mine, reference=lambda x: x.tanh() / 2, inputs=["8"], profile="smoke")
"""


@pytest.mark.slow
def test_libdevice_float_arguments_and_rows_of_nans_are_no_crash(triton, run):
    Path("kernel.py").write_text(AS_ON_A_GPU)
    done = run("python", "-W", "error::RuntimeWarning", "kernel.py")
    assert done.returncode == 0, done.stderr


ONE_WIDTH = """
import kernelgate, torch, triton, triton.language as tl

@triton.jit
def kernel(x, y, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * n + tl.arange(0, BLOCK)
    inside = tl.arange(0, BLOCK) < n
    tl.store(y + at, -tl.load(x + at, mask=inside), mask=inside)

def mine(x):
    x, y = x.contiguous(), x.new_empty(x.shape)
    kernel[(len(x),)](x, y, x.shape[1], triton.next_power_of_2(x.shape[1]))
    return -y if x.shape[1] == 257 and x.dtype == torch.float16 else y

results = kernelgate.verify(mine, reference=torch.neg, inputs=["M N"])
assert "the smaller set that an interpreter gets" in str(results)
print({(case.dtype, case.shape[1]) for case in results.failures})
"""


@pytest.mark.slow
def test_the_interpreter_gets_a_fixed_set_that_has_each_width_in_each_type(triton, run):
    Path("one_width.py").write_text(ONE_WIDTH)
    done = run("python", "one_width.py")
    assert done.stdout == "{('f16', 257)}\n", done.stderr


@pytest.mark.slow
def test_casts_to_and_from_fp8_are_a_gpus(triton, run):
    Path("through_fp8.py").write_text("""
import kernelgate, torch, triton
import triton.language as tl

@triton.jit
def there_and_back(x, y):
    at = tl.arange(0, 512)
    tl.store(y + at, tl.load(x + at).to(tl.float8e4nv).to(tl.float32))

def kernel(x):
    y = torch.empty_like(x)
    there_and_back[(1,)](x, y)
    return y

def through(x):
    return x.clamp(-448, 448).to(torch.float8_e4m3fn).float()

cases = [f"through/f32/512/{data}" for data in ("normal", "outliers", "ties_448", "nan_last")]
results = kernelgate.verify(kernel, reference=through, inputs=["512"], case=cases)
print(*(case.verdict for case in results.cases))
""")
    done = run("python", "through_fp8.py")
    assert done.stdout.split() == ["pass"] * 4, done.stdout + done.stderr


@pytest.mark.slow
def test_an_offset_wraps_only_where_it_would_on_a_gpu(triton, run):
    Path("offsets.py").write_text("""
import kernelgate, torch, triton
import triton.language as tl

@triton.jit
def narrow(x, y, stride):
    tl.store(y + tl.program_id(0), tl.load(x + tl.program_id(0) * stride))

@triton.jit
def annotated(x, y, stride: tl.int64):
    tl.store(y + tl.program_id(0), tl.load(x + tl.program_id(0) * stride))

@triton.jit
def looped(x, y, stride):
    for row in tl.range(tl.program_id(0).to(tl.int64), 3, 3):
        tl.store(y + row, tl.load(x + row * stride))

def first(x):
    return x[:, 0].clone()

for jitted in (narrow, annotated, looped):
    def kernel(x):
        y = x.new_empty(3)
        jitted[(3,)](x, y, x.stride(0))
        return y
    case = "first/f32/3x4/normal/x_far_rows"
    print(bool(kernelgate.verify(kernel, reference=first, inputs=["3 4"], case=case)))
""")
    done = run("python", "offsets.py")
    assert done.stdout.split() == ["False", "True", "True"], done.stdout + done.stderr
