"""Models of how the tensor cores of an A100 and an H100 add up products.

The figures are those that Khattak and Mikaitis measured, and published in
https://github.com/north-numerical-computing/MATLAB-tensor-core. Its folder `model_validation` has
the hardware's own results. Given that, this script counts how many of them the models reproduce.
"""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

Tensor = Any
_FRACTION_BITS_OF_F32 = 23
_NO_EXPONENT = -1000


def _exponents(x: Tensor, lowest: int) -> Tensor:
    exponents = (torch.frexp(x).exponent - 1).clamp(min=lowest)
    return exponents.masked_fill(x == 0, _NO_EXPONENT)


def _truncated(x: Tensor, exponent: Tensor, fraction_bits: int) -> Tensor:
    unit = torch.exp2((exponent.clamp(min=-900) - fraction_bits).double())
    return (x / unit).trunc() * unit


@dataclass(frozen=True)
class TensorCore:
    """A block of exact products and the accumulator are aligned to the largest exponent among them,
    cut off towards zero, and added exactly. The sum is cut off too."""

    dtype: Any
    block: int
    # The bits that an aligned term keeps after the point.
    aligned_bits: int

    def __call__(self, a: Tensor, b: Tensor, total: Tensor = 0.0) -> Tensor:
        """a @ b + total, in f32. TF32 drops the last 13 bits of an f32 operand."""
        if self.dtype == torch.float32:
            a, b = ((x.contiguous().view(torch.int32) & -(1 << 13)).view(x.dtype) for x in (a, b))
        rows, columns = a.double().unsqueeze(-2), b.double().mT.unsqueeze(-3)
        lowest = int(np.log2(torch.finfo(self.dtype).smallest_normal))
        total = torch.as_tensor(total, dtype=torch.float64)
        for left, right in zip(
            rows.split(self.block, -1), columns.split(self.block, -1), strict=True
        ):
            # A product is not normalised first, so its exponent is the sum of its factors'.
            of_products = (_exponents(left, lowest) + _exponents(right, lowest)).amax(-1)
            largest = of_products.maximum(_exponents(total, -126))
            products = _truncated(left * right, largest.unsqueeze(-1), self.aligned_bits)
            total = _truncated(total, largest, self.aligned_bits) + products.sum(-1)
            kept = min(self.aligned_bits, _FRACTION_BITS_OF_F32)
            total = _truncated(total, _exponents(total, -126), kept)
        return total.float()


CORES = {
    "A100": {
        "fp16": TensorCore(torch.float16, 8, 24),
        "bf16": TensorCore(torch.bfloat16, 8, 24),
        "tf32": TensorCore(torch.float32, 4, 24),
    },
    "H100": {
        "fp16": TensorCore(torch.float16, 16, 25),
        "bf16": TensorCore(torch.bfloat16, 16, 25),
        "tf32": TensorCore(torch.float32, 8, 25),
        "E4M3": TensorCore(torch.float8_e4m3fn, 32, 13),
        "E5M2": TensorCore(torch.float8_e5m2, 32, 13),
    },
}


def _read(path: Path, base: int) -> Tensor:
    words = [[int(word, base) for word in line.split()] for line in path.read_text().splitlines()]
    return torch.from_numpy(np.array(words, dtype=np.uint32).view(np.float32))


def main(folder: str) -> None:
    for gpu, cores in CORES.items():
        for name, core in cores.items():
            its = Path(folder, gpu, name)
            a, b = (_read(its / f"{side}_{gpu}_{name}.txt", 16) for side in "ab")
            c, d = (_read(its / f"{side}_{gpu}_fp32.txt", 2) for side in "cd")
            # The H100's fp8 results were taken without an accumulator.
            total = 0.0 if core.dtype.itemsize == 1 else c[..., None]
            same = core(a[:, None], b[..., None], total).flatten() == d.flatten()
            print(f"{gpu} {name}: {int(same.sum())} of {len(same)} are the same")


if __name__ == "__main__":
    main(*sys.argv[1:])
