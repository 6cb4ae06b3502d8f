"""References that read their inputs' values, and inputs that a function draws."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import kernelgate
import pytest
from kernelgate import Error, Input

torch = pytest.importorskip("torch")
functional = torch.nn.functional


def ragged(batch, longest, width=8):
    lengths = torch.randint(1, longest + 1, (batch,))
    offsets = functional.pad(lengths.cumsum(0), (1, 0))
    return torch.randn(int(offsets[-1]), width), offsets


def segment_sums(x, offsets):
    out = x.new_zeros(len(offsets) - 1, x.shape[1])
    for row in range(len(out)):
        out[row] = x[offsets[row] : offsets[row + 1].item()].sum(0)
    return out


def scaled(function, factor=1.001):
    return lambda *args, **kwargs: function(*args, **kwargs) * factor


@pytest.fixture(scope="module")
def sums():
    return kernelgate.define(segment_sums, inputs=ragged)


def masked_write(x, ids):
    out = x.clone()
    out[ids > 1] = x[ids > 1].flip(0) * 2
    return out


def one_row_at_a_time(x, ids):
    out = torch.zeros_like(x)
    for row, target in enumerate(ids.tolist()):
        out[target] += x[row]
        out[:, 0] *= 0.5
    return out


def through_numpy(x, ids):
    return torch.stack([part.sum(0) for part in x.split(list(ids.bincount().numpy()))])


READERS = {
    "branch": lambda x, ids: x if x.sum() > 0 else -x,
    "mask": lambda x, ids: x[x > 0],
    "masked_select": lambda x, ids: x.masked_select(ids[:, None] == 2),
    "masked_write": masked_write,
    "nonzero": lambda x, ids: x[(ids == 1).nonzero()[:, 0]],
    "unique": lambda x, ids: x[ids.unique()],
    "repeat_interleave": lambda x, ids: x.repeat_interleave(ids, 0),
    "item_of_a_float": lambda x, ids: x / x.abs().max().item(),
    "loop_of_writes": one_row_at_a_time,
    "numpy": through_numpy,
    "searchsorted": lambda x, ids: x * torch.searchsorted(torch.tensor([-1.0, 0.5]), x),
    "logcumsumexp": lambda x, ids: x.logcumsumexp(0),
    "solve_triangular": lambda x, ids: torch.linalg.solve_triangular(
        x[:5, :5] / 8 + torch.eye(5), x[5:10], upper=True
    ),
}


@pytest.mark.parametrize("name", READERS)
def test_a_reference_passes_as_its_own_kernel_and_a_small_error_fails(name):
    inputs = ["12 5", Input("12", dtype="i64", range=(0, 4))]
    op = kernelgate.define(READERS[name], inputs=inputs, backward=name != "item_of_a_float")
    first = {"dtype": "f32", "profile": "smoke"}
    assert kernelgate.verify(READERS[name], op, **first)
    assert not kernelgate.verify(scaled(READERS[name]), op, **first)


def test_a_kernel_of_another_form_passes_the_whole_sweep(sums):
    results = kernelgate.verify(lambda x, offsets: segment_sums(x.double(), offsets).float(), sums)
    assert results
    assert {"empty_segments", "short_segments", "x_transposed", "other_indices"} <= {
        option for case in results.cases for option in case.id.split("/")
    }
    assert {1, 17, 65} <= {case.shape[0] for case in results.cases}


def test_a_failure_in_drawn_inputs_shrinks_replays_and_is_checked_without_python(sums, run):
    def drops_the_tail(x, offsets):
        long = (offsets.diff() > 4)[:, None]
        return segment_sums(x, offsets) - long * x[offsets[1:] - 1]

    results = kernelgate.verify(drops_the_tail, sums, failures="failures")
    example = str(results).split("example: ")[1].split()[0]
    assert int(example.split("/")[2].split("x")[0]) <= 2
    assert not kernelgate.verify(drops_the_tail, sums, case=example)
    path = next(Path("failures").iterdir())
    assert kernelgate.verify(segment_sums, sums, files=path)
    checked = run("kernelgate", "check", path)
    assert checked.returncode == 1, checked.stderr
    assert "out0[" in checked.stdout


def test_a_saved_case_refuses_other_offsets_than_its_graph_was_traced_on(sums, run):
    from safetensors import safe_open
    from safetensors.torch import save_file

    x, offsets = torch.randn(9, 8), torch.tensor([0, 2, 9])
    kernelgate.save_case("case", sums, x=x, offsets=offsets, out0=segment_sums(x, offsets))
    assert run("kernelgate", "check", "case").returncode == 0
    with safe_open("case", "pt") as file:
        metadata = file.metadata()
    offsets[1] = 3
    save_file({"x": x, "offsets": offsets, "out0": segment_sums(x, offsets)}, "edited", metadata)
    assert "offsets has changed" in run("kernelgate", "check", "edited").stderr


def test_save_says_why_there_is_no_one_graph(sums):
    with pytest.raises(Error, match=r"function draws its inputs.*kernelgate check"):
        sums.save("sums.json")
    with pytest.raises(Error, match="depends on its inputs' values"):
        kernelgate.define(lambda x: x[x > 0], inputs=["N"]).save("mask.json")


def test_drawing_leaves_the_global_generator_alone_and_follows_the_seed(sums):
    def offsets_at(seed):
        seen = []
        kernel = lambda x, offsets: seen.append(offsets.tolist()) or segment_sums(x, offsets)  # noqa: E731
        kernelgate.verify(kernel, sums, profile="smoke", seed=seed)
        return seen[0]

    before = torch.get_rng_state()
    assert offsets_at(1) == offsets_at(1) != offsets_at(2)
    assert torch.equal(before, torch.get_rng_state())


def test_a_function_may_give_numbers_lists_tuples_and_modules():
    norm = torch.nn.LayerNorm(4)

    def make(rows, generator, dtype):
        pair = [torch.randn(rows, 4, generator=generator).to(dtype) for _ in range(2)]
        return {"pair": tuple(pair), "lens": [1, rows], "scale": 1 / rows, "norm": norm}

    def reference(pair, lens, scale, norm):
        assert (type(pair), type(lens), type(scale)) == (tuple, list, float)
        parts = [norm(x[:n].float()) * scale for x, n in zip(pair, lens, strict=True)]
        return None, tuple(parts), lens[1]

    op = kernelgate.define(reference, inputs=make)
    assert repr(op).endswith("(pair_0, pair_1, lens, scale) -> out1_0, out1_1, out2>")
    results = kernelgate.verify(reference, op, shape=[(3,), (20,)], profile="smoke", isolate=True)
    assert results
    assert {case.dtype for case in results.cases} == {"f32", "f16", "bf16"}


def test_hard_data_keeps_the_sign_that_the_function_gives():
    def root(x):
        assert (x >= 0).all()
        return x.sqrt()

    assert kernelgate.verify(root, reference=torch.sqrt, inputs=lambda n: torch.rand(n) * 9)


def test_a_scan_that_forgets_fails_though_the_functions_decays_are_fast():
    def scan(x, decay):
        state = torch.zeros(4)
        for row, share in zip(x, decay, strict=True):
            state = state * share + row
        return state

    op = kernelgate.define(scan, inputs=lambda n: (torch.randn(n, 4), torch.rand(n, 4) / 2))
    results = kernelgate.verify(lambda x, decay: scan(x[-48:], decay[-48:]), op)
    assert any("near_one" in case.id for case in results.failures)


def test_cases_that_the_reference_refuses_are_counted():
    def even(x):
        assert len(x) % 2 == 0
        return x * 2

    results = kernelgate.verify(even, reference=even, inputs=lambda n: torch.randn(n))
    assert results
    assert "cases were left out for their inputs" in str(results)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"inputs": lambda n: 1 / 0}, r"makes the inputs raised ZeroDivisionError.*test_values.py"),
        ({"inputs": ragged, "dims": {"B": 3}}, "sizes are batch, longest, width"),
        ({"inputs": ragged, "invariant": "B"}, "invariant must name a dimension"),
        ({"inputs": ragged, "invariant": "batch"}, "these inputs are packed"),
        ({"inputs": [tuple(["N"] * 65), "N"]}, "66 inputs, and the limit is 64; stack"),
        ({"inputs": ["1 " * 13, "N"]}, "x has 13 axes, and the limit is 12; merge"),
    ],
)
def test_a_bad_request_names_its_cause(options, cause):
    with pytest.raises(Error, match=cause):
        kernelgate.define(segment_sums, **options)


def test_a_reference_that_always_raises_is_not_tried_on_huge_inputs():
    sizes = []

    def broken(x):
        if type(x) is torch.Tensor and not x.is_meta:
            sizes.append(x.numel())
        return x.flatten()[0].item() * x.item()

    with pytest.raises(Error, match="cannot be converted to Scalar"):
        kernelgate.define(broken, inputs=["A B C D E"])
    assert min(sizes) < max(sizes) < 2**26


def test_an_endless_loop_is_refused_at_its_line_before_it_is_traced():
    traced = []

    def endless(x):
        while True:
            traced.append(type(x) is not torch.Tensor)
            x = x * 0.5

    with pytest.raises(Error, match=r"test_values.py:\d+ it has made over 100,000 .*; use smaller"):
        kernelgate.define(endless, inputs=["N"])
    assert sum(traced) < 1000


@pytest.mark.slow
def test_a_loop_of_thousands_of_steps_is_judged():
    def scan(x):
        state = torch.zeros_like(x[0])
        for row in x:
            state = (state * 0.5 + row).tanh() * 0.9 + 0.01
        return state

    op = kernelgate.define(scan, inputs=lambda: torch.randn(3000, 8))
    assert kernelgate.verify(scan, op, profile="smoke")
    assert not kernelgate.verify(scaled(scan), op, profile="smoke")


@pytest.mark.slow
def test_ctrl_c_stops_an_evaluation_that_would_take_minutes():
    script = """
import kernelgate, signal, torch
signal.signal(signal.SIGINT, signal.default_int_handler)
def deep(x):
    for _ in range(300):
        x = (x @ x.T).tanh()
    return x
def kernel(x):
    print(flush=True)
    return x.clone()
op = kernelgate.define(deep, inputs=["N N"])
kernelgate.verify(kernel, op, case="deep/f32/2048/normal")
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        process.stdout.readline()
        time.sleep(1)
        os.kill(process.pid, signal.SIGINT)
        try:
            assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()
