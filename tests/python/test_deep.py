"""The sampled limit: deep references are judged, and a verdict says what it is worth."""

import copy
import json
import re
from pathlib import Path

import kernelgate
import pytest

torch = pytest.importorskip("torch")
functional = torch.nn.functional

from deep_blocks import BLOCKS, Eager, decoder_inputs  # noqa: E402
from deep_kernels import STEPS  # noqa: E402

TYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
DECODER = BLOCKS["decoder"]


def first_case(kernel, op, **options):
    """On the examples' own values."""
    example = op._interface.main.example
    shape = "x".join(map(str, example.shape))
    case = f"{op.name}/{op._interface.usual_dtypes[0]}/{shape}/normal/own_values"
    return kernelgate.verify(kernel, op=op, case=case, **options)


def record_of(results):
    return json.loads(results._file_text)["accuracy"][0]


def changed(kernel, change):
    def wrong(*tensors):
        result = kernel(*tensors)
        return change(result.float()).to(result.dtype)

    return wrong


def small_decoder(dtype, **options):
    torch.manual_seed(0)
    inputs = [tensor.to(TYPES[dtype]) for tensor in decoder_inputs(1, 48, 96)]
    return kernelgate.define(DECODER.by(Eager()), inputs=inputs, **options)


@pytest.fixture(scope="module")
def decoders():
    return {dtype: small_decoder(dtype) for dtype in TYPES}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "dtype"),
    [("mlp", "f16"), ("attention", "f32"), ("decoder", "bf16"), ("convolution", "bf16")],
)
def test_sound_kernels_pass_with_their_gradients(name, dtype):
    block = BLOCKS[name]
    op = kernelgate.define(block.by(Eager()), inputs=block.inputs(TYPES[dtype]), backward=True)
    for kind in ("sdpa_flash", "truncating", "online_softmax"):
        record = record_of(first_case(block.by(STEPS[kind]), op))
        assert record["verdict"] == "pass", kind
        assert len(record["sensitivity"]) == len(op._operator.outputs)


@pytest.mark.parametrize(("dtype", "error"), [("bf16", 1e-2), ("f16", 2e-3), ("f32", 1e-4)])
def test_a_small_error_in_a_decoder_layer_fails(decoders, dtype, error):
    right = DECODER.by(Eager())
    assert not first_case(changed(right, lambda y: y * (1 + error)), decoders[dtype])
    torch.manual_seed(0)
    # With no common direction, it takes a larger error to show in so few elements.
    factors = 1 + 1.5 * error * torch.randn(48, 96).sign()
    assert not first_case(changed(right, lambda y: y * factors), decoders[dtype])


def test_f32_work_that_is_done_in_bf16_fails(decoders):
    class Narrowed(Eager):
        def product(self, a, b):
            return a.bfloat16().float() @ b

    (case,) = first_case(DECODER.by(Narrowed()), decoders["f32"]).cases
    assert case.verdict == "fail"
    assert case.sensitivity is None
    assert "where: everywhere\nlooks like: lost precision" in case.message


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("is_deep", [True, False])
def test_twice_the_stated_sensitivity_fails(decoders, dtype, is_deep):
    right, op = DECODER.by(Eager()), decoders[dtype]
    if not is_deep:
        right = torch.tanh
        op = kernelgate.define(right, inputs=[torch.randn(9, 40, dtype=TYPES[dtype])])
    results = first_case(right, op)
    error = results.cases[0].sensitivity
    assert 0 < error < 0.01
    stated = re.search(f"an error of (.*)% in {dtype} would have been caught", str(results))
    assert float(stated[1]) == pytest.approx(100 * error)
    for sign in (1, -1):
        wrong = changed(right, lambda y, sign=sign: y.double() * (1 + 2 * sign * error))
        assert not first_case(wrong, op)


def only_in(place, change):
    def apply(y):
        y = y.clone()
        y[place] = change(y[place])
        return y

    return apply


@pytest.mark.parametrize(
    ("change", "where", "kind"),
    [
        (lambda y: y * 1.05, "everywhere", r"a scale, of 1\.0(49|5)"),
        (only_in((slice(32, 48),), lambda y: y * 0.9), "rows 32 to 47", r"a scale, of 0\.(899|90)"),
        (only_in((..., 95), torch.zeros_like), "column 95", "zeros"),
        (
            only_in((slice(16, 32), slice(64, 80)), lambda y: y.T.clone()),
            "rows 16 to 31, columns 64 to 79",
            "a wrong tile",
        ),
    ],
)
def test_a_failure_says_where_and_of_what_kind(decoders, change, where, kind):
    results = first_case(changed(DECODER.by(Eager()), change), decoders["bf16"])
    assert re.search(f"where: {where}\n  looks like: {kind}", str(results)), results


def test_a_wrong_head_is_named_and_drawn():
    def attend(q, k, v):
        return functional.scaled_dot_product_attention(q, k, v)

    def wrong(q, k, v):
        return attend(q * torch.tensor([1, 1, 1.05, 1], dtype=q.dtype)[:, None, None], k, v)

    inputs = list(torch.randn(3, 1, 4, 64, 32, dtype=torch.bfloat16))
    results = first_case(wrong, kernelgate.define(attend, inputs=inputs))
    assert "where: head or channel 2\n" in str(results)
    rows = record_of(results)["error_map"]["rows"]
    assert next(index for index, row in enumerate(rows) if max(row) > "1") == 16
    assert set("".join(rows[:16] + rows[24:])) <= {"0", "1"}


def test_an_element_that_is_never_written_fails_though_the_worst_case_says_nothing(decoders):
    wrong = changed(DECODER.by(Eager()), only_in((-1, -1), lambda _: torch.nan))
    assert "out0[47, 95] is nan" in str(first_case(wrong, decoders["bf16"]))


def test_a_saved_failure_fails_again(decoders, tmp_path):
    wrong = changed(DECODER.by(Eager()), lambda y: y * 1.01)
    before = first_case(wrong, decoders["bf16"], failures=tmp_path / "saved")
    after = kernelgate.verify(
        wrong, op=decoders["bf16"], files=list((tmp_path / "saved").iterdir())
    )
    assert after.cases[0].limit_used == before.cases[0].limit_used > 1


def test_weights_that_are_given_by_their_dimensions_get_a_case_at_unit_gain():
    def layers(x, w):
        for weight in w:
            x = (x @ weight).tanh()
        return x

    options = {"reference": layers, "inputs": ["32 64", "12 64 64"], "dtype": "bf16"}
    results = kernelgate.verify(layers, profile="smoke", **options)
    assert [case.id.split("/")[-1] for case in results.cases if case.verdict == "pass"] == [
        "unit_gain"
    ]
    assert not kernelgate.verify(changed(layers, lambda y: y * 1.03), profile="smoke", **options)


def quantised(x, dtype):
    scale = x.float().abs().amax(-1, keepdim=True) / 127
    steps = x.float() / scale
    return ((steps.round() if dtype == torch.int8 else steps).to(dtype).float() * scale).to(x.dtype)


# Each stands between two matrix products, and has a sample rule of its own.
MIDDLES = {
    "relu": torch.relu,
    "max_pool": lambda h: functional.max_pool1d(h.relu(), 2).repeat(1, 2),
    "amax": lambda h: h - h.amax(-1, keepdim=True),
    "routed": lambda h: h * h.softmax(-1).gather(-1, h.argmax(-1, keepdim=True)),
    "top_k": lambda h: h + (h.scatter(-1, h.topk(2).indices, 0) + h.sort().values - h).detach(),
    "exponent": lambda h: h + (h.detach().abs() + 1).float().frexp().exponent.to(h.dtype) / 8,
    "threshold": lambda h: torch.where(h > 0.5, h, h.abs() / 4),
    "scans": lambda h: (h / 8).cumsum(-1) + h.sigmoid().cumprod(-1) + h.cummax(-1).values,
    "powers": lambda h: h.abs().add(1).pow(1.5).log() + h.sin() + h / (h[:, :1] + 8),
    "scatter_add": lambda h: h.index_add(0, torch.arange(len(h)) // 3, h),
    "int8": lambda h: h + (quantised(h, torch.int8) - h).detach(),
    "e4m3": lambda h: h + (quantised(h, torch.float8_e4m3fn) - h).detach(),
}


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["f32", "bf16"])
@pytest.mark.parametrize("name", MIDDLES)
def test_noise_that_flips_a_choice_is_no_false_alarm(name, dtype):
    def network(x, w):
        return MIDDLES[name](x @ w[0]) @ w[1]

    torch.manual_seed(0)
    inputs = [
        tensor.to(TYPES[dtype]) for tensor in (torch.randn(96, 64), torch.randn(2, 64, 64) / 8)
    ]
    op = kernelgate.define(network, inputs=inputs, backward=True)
    case = f"network/{dtype}/96x64/normal/unit_gain"
    for seed in range(3):
        assert kernelgate.verify(network, op=op, case=case, seed=seed)
    assert not kernelgate.verify(changed(network, lambda y: y * 1.05), op=op, case=case)


def test_roundings_that_repeat_or_stall_are_no_false_alarm():
    def decay(x, w):
        state = x @ w
        for _ in range(100):
            state = state * 0.999 + 0.001
        return state @ w

    inputs = [torch.randn(1, 64).repeat(64, 1).bfloat16(), torch.randn(64, 64).bfloat16() / 8]
    op = kernelgate.define(decay, inputs=inputs)
    assert first_case(decay, op)
    assert first_case(lambda x, w: decay(x.float(), w.float()).bfloat16(), op)


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
def test_a_flash_kernels_gradient_may_read_its_stored_output(dtype):
    def attend(q, k, v):
        return functional.scaled_dot_product_attention(q, k, v, is_causal=True)

    torch.manual_seed(0)
    q, k, v = torch.randn(3, 2, 2, 128, 32)
    inputs = [tensor.to(TYPES[dtype]) for tensor in (q, k + 3, v + 5)]
    op = kernelgate.define(attend, inputs=inputs, backward=True)
    assert kernelgate.verify(attend, op=op, profile="smoke")


def test_each_weight_of_a_whole_layer_gets_its_gradient_checked():
    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(32, 2, 64, dropout=0, batch_first=True)
    options = {"reference": layer, "inputs": [torch.randn(2, 16, 32)], "profile": "smoke"}
    assert kernelgate.verify(copy.deepcopy(layer), backward=True, **options)

    class Wrong(torch.nn.Linear):
        def forward(self, x):
            return functional.linear(x, self.weight, self.bias * 1.01 - self.bias.detach() * 0.01)

    wrong = copy.deepcopy(layer)
    wrong.linear2.__class__ = Wrong
    results = kernelgate.verify(wrong, backward=True, **options)
    assert "the errors of dlinear2_bias are" in str(results)


def test_a_batch_norm_may_round_its_statistics_where_pytorch_does():
    def norm(x, weight):
        return functional.batch_norm(x, None, None, weight, training=True)

    inputs = [(torch.randn(4, 8, 64) + 5).bfloat16(), torch.randn(8).bfloat16()]
    op = kernelgate.define(norm, inputs=inputs)
    assert first_case(norm, op)
    assert not first_case(lambda x, weight: norm(x, weight) + 0.1, op)


def test_the_manual_prints_what_it_shows(capsys):
    page = (Path(__file__).parents[2] / "docs/deep-references.md").read_text()
    example, shown = re.search(r"```python\n(.*?)```\s*```\n(.*?)```", page, re.DOTALL).groups()
    exec(example, {})
    # The figures depend on the CPU.
    printed = re.sub(r"\d\.\d+", "#", capsys.readouterr().out)
    for part in shown.split("  …\n"):
        assert re.sub(r"\d\.\d+", "#", part) in printed


def test_an_overflow_that_a_relu_would_hide_is_no_false_alarm():
    def residual(x):
        return (x + functional.layer_norm(x, x.shape[-1:])).relu()

    cases = [f"residual/f32/8x64/{data}" for data in ("normal", "squares_overflow")]
    assert kernelgate.verify(residual, reference=residual, inputs=["8 64"], case=cases)
