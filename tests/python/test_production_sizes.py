"""Cases that are too large to judge whole are screened, and named sizes are always run."""

import json

import kernelgate
import pytest

torch = pytest.importorskip("torch")

from production_sizes import attention, matmul  # noqa: E402


def with_wrong_tile(kernel, change):
    def wrong(*tensors):
        result = kernel(*tensors)
        tile = result.view(-1, result.shape[-1])[1000:1016, 48:64]
        tile.copy_(change(tile))
        return result

    return wrong


def record_of(results):
    return json.loads(results._file_text)["accuracy"][0]


def flash_attention(q, k, v):
    heads = (tensor[None] for tensor in (q, k, v))
    return torch.nn.functional.scaled_dot_product_attention(*heads, is_causal=True)[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reference", "kernel", "inputs", "shape"),
    [
        (matmul, matmul, ["M K", "K N"], "4099x1024x4096"),
        (attention, flash_attention, ["H S D"] * 3, "8x2048x64"),
    ],
)
def test_a_screened_case_passes_and_one_wrong_tile_fails_it(reference, kernel, inputs, shape):
    op = kernelgate.define(reference, inputs=inputs)
    case = f"{op.name}/bf16/{shape}/normal"
    results = kernelgate.verify(kernel, op=op, case=case)
    assert results, results
    assert "with every element compared" in str(results)
    screened = record_of(results)["screened"]["out0"]
    assert 0 < screened["exact_elements"] < screened["elements"] / 4
    assert not kernelgate.verify(with_wrong_tile(kernel, lambda x: 1.03 * x), op=op, case=case)


@pytest.mark.slow
def test_exhaustive_judges_every_element():
    op = kernelgate.define(lambda x: x.float().softmax(-1).to(x.dtype), inputs=["M N"], name="rows")
    options = {"op": op, "case": "rows/bf16/16384x8200/normal"}
    assert "screened" in record_of(kernelgate.verify(lambda x: x.softmax(-1), **options))
    results = kernelgate.verify(lambda x: x.softmax(-1), exhaustive=True, **options)
    assert results
    assert "screened" not in record_of(results)


def test_each_listed_size_is_run():
    sizes = [8 * count for count in range(300, 340)]
    op = kernelgate.define(lambda x: 2 * x, inputs=["N"], dims={"N": sizes}, name="twice")
    results = kernelgate.verify(lambda x: 2 * x, op=op, dtype="f32", layouts=False)
    assert {f"twice/f32/{size}/normal" for size in sizes} <= {case.id for case in results.cases}
