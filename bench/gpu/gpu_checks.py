"""The steps of check-gpu that need PyTorch. It takes a step's name, a device and a folder."""

import copy
import functools
import itertools
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import kernelgate
import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

Tensor = Any
# Each check's name, its results, and whether those are as they should be.
Outcomes = Iterator[tuple[str, kernelgate.Results, bool]]

_SKIPPED = 77
_TYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}


def _types_on(device: str) -> dict[str, Any]:
    """A rehearsal meets PyTorch's CPU kernels for convolution and attention, whose 16-bit gradients
    have faults of their own. docs/findings.md has those."""
    return {"f32": torch.float32} if device.startswith("cpu") else _TYPES


def _random(dtype: Any, *shapes: tuple[int, ...]) -> list[Tensor]:
    """All but the first are weights, of unit gain."""
    first, *weights = (torch.randn(shape) for shape in shapes)
    return [x.to(dtype) for x in (first, *(w / w[0].numel() ** 0.5 for w in weights))]


def _judged(
    name: str, device: str, kernel: Any, reference: Any, **options: Any
) -> kernelgate.Results:
    options.setdefault("backward", True)
    options["profile"] = "smoke"
    return kernelgate.verify(kernel, reference=reference, name=name, device=device, **options)


def _passes(name: str, *arguments: Any, **options: Any) -> Outcomes:
    results = _judged(name, *arguments, **options)
    yield name, results, results.passed


def linear(x: Tensor, weight: Tensor) -> Tensor:
    return functional.linear(x, weight)


def convolution(x: Tensor, weight: Tensor) -> Tensor:
    return functional.conv2d(x, weight, padding=1)


def attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return functional.scaled_dot_product_attention(q, k, v, is_causal=True)


def gated_block(x: Tensor, gate: Tensor, up: Tensor) -> Tensor:
    normed = functional.rms_norm(x.float(), x.shape[-1:], eps=1e-6).to(x.dtype)
    return functional.silu(linear(normed, gate)) * linear(normed, up)


def _check_cublas(device: str) -> Outcomes:
    """With each shortcut off, and then with each on and allowed. A long, thin product is split."""
    flags = torch.backends.cuda.matmul
    shapes = {"square": [(384, 512), (640, 512)], "thin": [(16, 8192), (32, 8192)]}
    for shortcuts, (name, dtype), form in itertools.product((False, True), _TYPES.items(), shapes):
        flags.allow_tf32 = shortcuts
        flags.allow_fp16_reduced_precision_reduction = shortcuts
        flags.allow_bf16_reduced_precision_reduction = shortcuts
        allow = ["tf32" if name == "f32" else "split_k"] * shortcuts
        label, inputs = "_".join(["cublas", form, name, *allow]), _random(dtype, *shapes[form])
        yield from _passes(label, device, linear, linear, inputs=inputs, allow=allow)


def _check_cudnn(device: str) -> Outcomes:
    """With PyTorch's default flags, which let it use TF32."""
    for name, dtype in _types_on(device).items():
        inputs = _random(dtype, (2, 32, 24, 24), (48, 32, 3, 3))
        allow = ["fft", "tf32"] if name == "f32" else ["fft"]
        yield from _passes(
            f"cudnn_{name}", device, convolution, convolution, inputs=inputs, allow=allow
        )


def _check_sdpa(backend: Any, device: str) -> Outcomes:
    def kernel(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        with sdpa_kernel(backend):
            return attention(q, k, v)

    for (name, dtype), length in itertools.product(_types_on(device).items(), (64, 515)):
        inputs = [torch.randn(1, 2, length, 64, dtype=dtype) for _ in "qkv"]
        try:
            with warnings.catch_warnings(action="ignore"):
                kernel(*(x.to(device, copy=True).requires_grad_() for x in inputs))
        except RuntimeError as error:
            print(f"{backend.name} has no kernel for {name}: {str(error).splitlines()[0]}")
            continue
        label = f"{backend.name.lower()}_{name}_{length}"
        yield from _passes(label, device, kernel, attention, inputs=inputs)


def _check_compile(device: str) -> Outcomes:
    for name in ("bf16", "f32"):
        inputs = _random(_TYPES[name], (130, 256), (384, 256), (384, 256))
        kernel, allow = torch.compile(gated_block), ["split_k"] * (name != "f32")
        yield from _passes(
            f"compiled_{name}", device, kernel, gated_block, inputs=inputs, allow=allow
        )


def _check_triton(device: str) -> Outcomes:
    from triton_rms_norm import RMSNorm, reference

    yield from _passes("triton", device, RMSNorm.apply, reference, inputs=["M N", "N"])


def _in_16_bits(x: Tensor, weight: Tensor) -> Tensor:
    return sum(map(linear, x.split(16, -1), weight.split(16, -1)))


def _past_the_end(x: Tensor, weight: Tensor) -> Tensor:
    y = x.new_empty(len(x), len(weight)).copy_(linear(x, weight))
    y.data.as_strided([1], [1], y.numel()).zero_()
    return y


def _check_faults(device: str) -> Outcomes:
    faults = {
        "two_percent_off": lambda x, weight: linear(x, weight) * 1.02,
        "last_term_lost": lambda x, weight: linear(x[:, :-1], weight[:, :-1]),
        "summed_in_16_bits": _in_16_bits,
        "past_the_end": _past_the_end,
    }
    inputs = _random(torch.bfloat16, (48, 2048), (40, 2048))
    for name, kernel in faults.items():
        results = _judged(
            name, device, kernel, linear, inputs=inputs, allow="split_k", backward=False
        )
        yield f"fault_{name}", results, [case.verdict for case in results.failures][:1] == ["fail"]


def _check_model(device: str) -> Outcomes:
    layer = torch.nn.TransformerEncoderLayer(128, 2, 256, activation="gelu", batch_first=True)
    plain = torch.nn.TransformerEncoder(layer, 2).eval()
    fast, x = copy.deepcopy(plain).to(device), torch.randn(2, 48, 128, device=device)
    results = kernelgate.verify_model(fast, x, reference=plain, backward=True)
    yield "model", results, results.passed
    fast.layers[1].norm2.eps = 1e-3
    results = kernelgate.verify_model(fast, x, reference=plain, backward=True)
    yield "fault_in_model", results, results.culprits == ["layers.1.norm2"]


_STEPS: dict[str, Callable[[str], Outcomes]] = {
    "cublas": _check_cublas,
    "cudnn": _check_cudnn,
    "sdpa-flash": functools.partial(_check_sdpa, SDPBackend.FLASH_ATTENTION),
    "sdpa-efficient": functools.partial(_check_sdpa, SDPBackend.EFFICIENT_ATTENTION),
    "sdpa-cudnn": functools.partial(_check_sdpa, SDPBackend.CUDNN_ATTENTION),
    "sdpa-math": functools.partial(_check_sdpa, SDPBackend.MATH),
    "compile": _check_compile,
    "triton": _check_triton,
    "faults": _check_faults,
    "model": _check_model,
}


def main(step: str, device: str, folder: str) -> int:
    torch.manual_seed(0)
    print("PyTorch", torch.__version__)
    outcomes = []
    for name, results, is_as_expected in _STEPS[step](device):
        outcomes.append(is_as_expected)
        print(f"== {name}: {'as expected' if is_as_expected else 'NOT as expected'}")
        print(results, flush=True)
        # A planted fault would make the report a failing one.
        if not name.startswith("fault_"):
            results.save(Path(folder, f"{name}.json"))
    return _SKIPPED if not outcomes else int(not all(outcomes))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
