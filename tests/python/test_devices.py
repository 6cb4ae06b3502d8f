"""What a user with a GPU meets. The device `cpu:0` stands in for one: the engine then reaches its
tensors only through PyTorch, exactly as it does on `cuda`."""

import contextlib
import sys
import threading
import time
import types
import weakref
from pathlib import Path

import kernelgate
import pytest

torch = pytest.importorskip("torch")

from kernelgate._call.torch import device as torch_device  # noqa: E402

STAND_IN = "cpu:0"


def reference(x, weight):
    return x * weight


@pytest.fixture(scope="module")
def op():
    return kernelgate.define(reference, inputs=["M N", "N"], backward=True)


def on_stand_in(kernel, op, **options):
    return kernelgate.verify(kernel, op, device=STAND_IN, dtype="f32", **options)


def test_a_device_needs_only_pytorch(op):
    results = on_stand_in(reference, op)
    assert results.passed
    ran = " ".join(case.id for case in results.cases if case.verdict == "pass")
    assert all(option in ran for option in ("misaligned", "transposed", "sliced", "same_buffers"))
    assert not on_stand_in(lambda x, weight: x * weight * 1.001, op, profile="smoke")


def test_a_built_in_operator_works_in_place_on_a_device():
    def scale(x, scale, bias, bias_after_scale):
        return x.copy_(x * scale + bias if bias_after_scale else (x + bias) * scale)

    assert on_stand_in(scale, "scale", framework="torch", in_place=True, shape=(9, 70))


def test_a_stray_write_on_a_device_is_seen(op):
    def past_the_end(x, weight):
        x.data.as_strided([1], [1], x.storage_offset() + x.numel()).zero_()
        return x * weight

    assert "a write past the end of x" in str(on_stand_in(past_the_end, op, profile="smoke"))


def test_a_device_is_timed_beside_its_own_roofline(op):
    (timing,) = kernelgate.bench(reference, op, device=STAND_IN, dtype="f32", shape=(8, 8)).timings
    assert timing.roofline_fraction > 0
    assert list(timing.peers) == ["pytorch"]


@pytest.mark.parametrize("device", ["cuda:99", "cuda:first", "meta"])
def test_a_device_that_pytorch_lacks_is_named(op, device):
    with pytest.raises(kernelgate.Error, match=f"PyTorch cannot use the device '{device}'"):
        kernelgate.verify(reference, op, device=device)


def test_a_numbered_gpu_is_current_during_the_run(op, monkeypatch):
    current = []

    @contextlib.contextmanager
    def as_current(_):
        current.append(True)
        yield
        current.pop()

    monkeypatch.setattr(torch_device.Device, "as_current", as_current)
    assert on_stand_in(lambda x, weight: x * weight * len(current), op, profile="smoke")
    assert not current


def faults_on_a_view(x, weight):
    """As with CUDA, the error lasts, and comes from a wrapper's own check."""

    def failed(*_):
        raise RuntimeError("CUDA error: an illegal memory access was encountered")

    if not x.is_contiguous():
        torch_device.Device.synchronize = torch_device.Device.copy = failed
        raise RuntimeError("the launch failed")
    return x * weight


@pytest.mark.parametrize(
    ("isolate", "afterwards"),
    [(False, "unavailable"), pytest.param(True, "pass", marks=pytest.mark.slow)],
)
def test_a_fault_is_its_own_cases_crash_and_no_others(op, monkeypatch, isolate, afterwards):
    for method in ("synchronize", "copy"):
        monkeypatch.setattr(torch_device.Device, method, getattr(torch_device.Device, method))
    cases = [
        f"reference/f32/{rest}" for rest in ("1x9/normal", "2x9/normal/x_transposed", "3x9/normal")
    ]
    results = on_stand_in(faults_on_a_view, op, case=cases, isolate=isolate)
    assert [case.verdict for case in results.cases] == ["pass", "crash", afterwards]
    assert "illegal memory access" in results.failures[0].message


@pytest.mark.parametrize(("on_stream", "elsewhere", "seconds"), [(3e-4, 0, 3e-4), (0, 5e-3, 5e-3)])
def test_the_time_covers_work_on_another_stream(monkeypatch, on_stream, elsewhere, seconds):
    """A simulated GPU, on which queueing a call takes a millisecond."""
    gpu = types.SimpleNamespace(now=0.0, idle_at=0.0)

    def work():
        gpu.now += 1e-3
        gpu.idle_at = gpu.now + on_stream + elsewhere

    event = types.SimpleNamespace(
        record=list, synchronize=list, elapsed_time=lambda _: on_stream * 1e3
    )
    device = torch_device.Device(STAND_IN)
    device._device = torch.device("cuda")
    device.synchronize = lambda: setattr(gpu, "now", max(gpu.now, gpu.idle_at))
    monkeypatch.setattr(torch.cuda, "Event", lambda enable_timing: event)
    monkeypatch.setattr(torch.cuda, "_sleep", lambda cycles: None)
    monkeypatch.setattr(torch_device, "time", types.SimpleNamespace(perf_counter=lambda: gpu.now))
    assert device.time(work) == pytest.approx(seconds, rel=0.01)


def test_jax_gets_only_aligned_buffers(jax, monkeypatch):
    from kernelgate._call.frameworks import named

    addresses, wrap = [], named("jax").wrap
    monkeypatch.setattr(named("jax"), "wrap", lambda x: addresses.append(x.address) or wrap(x))
    case = "column_sum/f32/9x70/normal/misaligned"
    assert kernelgate.verify(lambda x: x.sum(0), "column_sum", framework="jax", case=case)
    assert {address % 64 for address in addresses} == {0}


def test_a_reference_may_name_a_gpu():
    def masked(x):
        rows = torch.arange(len(x), device="cuda")[:, None]
        mask = (rows >= torch.arange(x.shape[1]).cuda()) & torch.ones(1).to("cuda:0").bool()
        return x * mask

    assert kernelgate.verify(lambda x: x.tril(), reference=masked, inputs=["M N"], profile="smoke")


def test_pytorchs_own_tf32_is_no_fault_of_a_reference(monkeypatch):
    from kernelgate._define import definition

    class InTf32(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, _, args=(), kwargs=None):
            if function is torch.conv2d:
                args = [(x.view(torch.int32) & -(1 << 13)).view(x.dtype) for x in args]
            return function(*args, **(kwargs or {}))

    def as_by_cudnn(op, function, framework):
        def kernel(x, weight):
            with InTf32():
                return function(x, weight)

        return make_kernel(op, kernel, framework)

    make_kernel = definition.DefinedKernel
    monkeypatch.setattr(definition, "DefinedKernel", as_by_cudnn)
    op = kernelgate.define(lambda x, w: torch.conv2d(x, w), inputs=["2 3 9 9", "4 3 3 3"])
    assert 'allow="tf32"' in str(
        kernelgate.verify(as_by_cudnn(op, torch.conv2d, None).function, op, profile="smoke")
    )


def test_a_buffer_that_a_kernel_drops_is_checked_and_let_go(op):
    def tuned(x, weight, overrun=0):
        storages = []
        for _ in range(100):
            cache = torch.empty(1000)
            cache.as_strided([1000 + overrun], [1]).zero_()
            storages.append(weakref.ref(cache.untyped_storage()))
        assert sum(storage() is not None for storage in storages) <= 2
        return x * weight

    assert kernelgate.verify(tuned, op, profile="smoke")
    stray = kernelgate.verify(lambda x, weight: tuned(x, weight, 1), op, profile="smoke")
    assert "a write past the end of the tensor from empty" in str(stray)


def test_threads_that_overlap_leave_pytorchs_flags_as_they_were():
    has_started = threading.Event()

    def slow(x):
        has_started.set()
        time.sleep(0.05)
        return x * 2

    def check():
        passed.append(kernelgate.verify(slow, reference=slow, inputs=["9"], profile="smoke").passed)

    def flags():
        dynamo = torch._dynamo.config.recompile_limit
        return torch.backends.cuda.flash_sdp_enabled(), torch.backends.mkldnn.enabled, dynamo

    check_threads, passed = [threading.Thread(target=check) for _ in range(2)], []
    before = flags()
    check_threads[0].start()
    has_started.wait()
    check_threads[1].start()
    for thread in check_threads:
        thread.join()
    assert (passed, flags()) == ([True, True], before)


def slow_to_compile(x, weight):
    def backend(graph, _):
        time.sleep(3)
        return graph

    return torch.compile(reference, backend=backend)(x, weight)


@pytest.mark.slow
def test_compiling_is_no_timeout(monkeypatch, tmp_path):
    # Inductor leaves such modules, and the worker must still find the real package.
    generated = types.SimpleNamespace(__file__=str(tmp_path / "code.py"))
    monkeypatch.setitem(sys.modules, "torch._inductor.runtime.compile_tasks.code", generated)
    op = kernelgate.define(reference, inputs=["3 4", "4"])
    assert kernelgate.verify(
        slow_to_compile, op, dtype="f32", profile="smoke", isolate=True, timeout=2
    )


LIBDEVICE = """
import torch, triton, triton.language as tl, triton.runtime.interpreter, kernelgate
from triton.backends.compiler import GPUTarget
from triton.language.extra import libdevice

@triton.jit
def tanh(x):
    tl.store(x, libdevice.tanh(tl.load(x)))

def kernel(x):
    source = triton.compiler.ASTSource(tanh, {"x": "*fp32"})
    assert "sm_80" in triton.compile(source, GPUTarget("cuda", 80, 32)).asm["ptx"]
    return x * 2

kernelgate.assert_correct(kernel, reference=lambda x: x * 2, inputs=["9"], profile="smoke")
"""


@pytest.mark.slow
def test_a_kernel_with_libdevice_compiles_for_a_gpu_during_a_run(run, monkeypatch, tmp_path):
    pytest.importorskip("triton")
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    Path("check.py").write_text(LIBDEVICE)
    done = run("python", "check.py")
    assert done.returncode == 0, done.stderr


def test_tritons_compilations_stop_the_clock_and_are_shown(op, monkeypatch, capsys):
    from kernelgate._call.torch import compile_clock

    hooks = types.SimpleNamespace(jit_cache_hook=None, jit_post_compile_hook=None)
    triton = types.SimpleNamespace(knobs=types.SimpleNamespace(runtime=hooks))
    pauses, clock = [], iter([0, 41])
    monkeypatch.setitem(sys.modules, "triton", triton)
    monkeypatch.setattr(compile_clock, "pause_time_limit", pauses.append)
    monkeypatch.setattr(compile_clock, "time", types.SimpleNamespace(monotonic=clock.__next__))
    with compile_clock.CompileClock().listening():
        assert not hooks.jit_cache_hook(key="kernel")
        hooks.jit_post_compile_hook(key="kernel")
    assert (pauses, hooks.jit_cache_hook) == ([True, False], None)
    assert "41 s have gone to compiling" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize("use", ["import kernelgate.torch", "kernelgate.define(abs, inputs=['N'])"])
def test_an_old_pytorch_gets_a_message(run, use):
    done = run("python", "-c", f"import torch, kernelgate; torch.__version__ = '2.10.1'; {use}")
    assert "needs PyTorch 2.11 or later, and this is 2.10.1" in done.stderr
