"""swap_modules on the Llama family, on copies of its classes, and on near misses."""

import copy
import importlib
import io
import itertools
import json
import pickle
from types import SimpleNamespace

import pytest

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
kt = importlib.import_module("kernelgate.torch")
nn, functional = torch.nn, torch.nn.functional

# PyTorch's compiler imports modules that its own code has deprecated.
pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning:torch", "ignore::FutureWarning:torch"
)

TYPES = (torch.float32, torch.bfloat16, torch.float16)
TOKENS = torch.arange(14).view(2, 7)


@pytest.fixture(autouse=True)
def _kernels_at_any_size(monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setattr("kernelgate.torch._eligibility.FEWEST_ELEMENTS", 1)


@pytest.fixture
def launched(monkeypatch):
    """The names of the kernels that have run."""
    library = importlib.import_module("kernelgate.torch._library")
    names, run = [], library.run
    monkeypatch.setattr(library, "run", lambda op, given: names.append(op.name) or run(op, given))
    return names


def language_model(family="llama"):
    sizes = {"hidden_size": 16, "intermediate_size": 24, "head_dim": 8, "vocab_size": 32}
    counts = {"num_hidden_layers": 2, "num_attention_heads": 2, "num_key_value_heads": 1}
    config = transformers.AutoConfig.for_model(family, **sizes, **counts, tie_word_embeddings=True)
    model = transformers.AutoModelForCausalLM.from_config(config)
    for parameter in model.parameters():
        nn.init.normal_(parameter, std=0.4)
    return model


def swapped_copy(module):
    ours = copy.deepcopy(module)
    assert kt.swap_modules(ours) > 0
    return ours


def unit(x, eps=1e-3):
    return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + eps)


class Norm(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(16))
        self.eps, self.limit, self.seen = 1e-3, None, []

    def normalize(self, x):
        return unit(x.float(), self.eps).type_as(x)

    def forward(self, x):
        y = self.weight * self.normalize(x)
        return y if self.limit is None else y.clamp(max=self.limit)


class MLP(nn.Module):
    def __init__(self):
        super().__init__()
        self.w1, self.w3, self.w2 = nn.Linear(16, 24), nn.Linear(16, 24), nn.Linear(24, 16)
        self.act, self.config = nn.SiLU(), SimpleNamespace(multiplier=None)

    def forward(self, x):
        y = self.w2(self.act(self.w1(x)) * self.w3(x))
        return y if self.config.multiplier is None else y * self.config.multiplier


def variant(base, forward):
    return type("Variant", (base,), {"forward": forward})()


def results(module, x):
    x = x.detach().requires_grad_()
    y = module(x)
    upstream = torch.linspace(-1, 1, y.numel()).view_as(y).to(y.dtype)
    return [y, *torch.autograd.grad(y, [x, *module.parameters()], upstream)]


def assert_near(tensors, exact_tensors, tolerance):
    for tensor, exact in zip(tensors, exact_tensors, strict=True):
        assert (tensor - exact).abs().max() <= tolerance * exact.abs().max()


@pytest.mark.parametrize(
    ("family", "norms", "gate"),
    [
        ("llama", 5, "swiglu"),
        ("mistral", 5, "swiglu"),
        ("qwen2", 5, "swiglu"),
        ("qwen3", 9, "swiglu"),
        ("gemma", 5, "gelu"),
        ("gemma2", 9, "gelu"),
        ("gemma3_text", 13, "gelu"),
    ],
)
def test_a_family_runs_our_kernels_and_agrees_with_f64(launched, family, norms, gate):
    def step(model):
        output = model(TOKENS, labels=TOKENS.where(TOKENS != 3, -100))
        return [output.logits, output.loss, *torch.autograd.grad(output.loss, model.parameters())]

    model = language_model(family)
    exact = copy.deepcopy(model).double()
    report = kt.swap_modules(model)
    kernels = sorted(["rms_norm"] * norms + [gate] * 2 + ["cross_entropy"])
    # Gemma's embedding is a class of its own, which also scales.
    changes = kernels + ([] if "gemma" in family else ["tied_embedding"] * 2)
    assert (report, sorted(report.changed.values()), report.left) == (len(changes), changes, {})
    assert list(model.state_dict()) == list(exact.state_dict())
    expected = step(exact)
    assert not launched
    assert_near(step(model), expected, 1e-4)
    assert sorted(name for name in launched if not name.endswith("_grad")) == kernels
    assert kt.swap_modules(model).summary() == "changed nothing"


def divided(self, x):
    rows = x.float()
    rows = rows / torch.sqrt(1e-3 + torch.mean(rows * rows, dim=-1, keepdim=True))
    return rows.to(x.dtype) * self.weight


COPIES = {
    "Llama's norm": (Norm, Norm.forward),
    "Gemma's norm": (Norm, lambda m, x: (unit(x.float()) * (1 + m.weight.float())).type_as(x)),
    "one rounding": (Norm, lambda m, x: (m.weight * unit(x.float())).to(x.dtype)),
    "a weight in f32": (Norm, lambda m, x: (m.weight.float() * unit(x.float())).to(x.dtype)),
    "a division": (Norm, divided),
    "Llama's MLP": (MLP, MLP.forward),
    "up before gate": (MLP, lambda m, x: m.w2(m.w3(x) * functional.silu(m.w1(x)))),
    "GELU": (MLP, lambda m, x: m.w2(functional.gelu(m.w1(x)) * m.w3(x))),
    "tanh GELU": (MLP, lambda m, x: m.w2(functional.gelu(m.w1(x), approximate="tanh") * m.w3(x))),
}


@pytest.mark.parametrize("name", COPIES)
def test_a_copy_is_swapped_and_keeps_its_types(launched, name):
    theirs = variant(*COPIES[name])
    ours, x = swapped_copy(theirs), torch.randn(16, 5).t() / 10
    assert_near(results(ours, x), results(copy.deepcopy(theirs).double(), x.double()), 1e-5)
    for input_type, weight_type, autocast in itertools.product(TYPES, TYPES, (False, True)):
        if isinstance(theirs, MLP) and input_type != weight_type and not autocast:
            continue
        launched.clear()
        with torch.autocast("cpu", enabled=autocast):
            got, expected = (results(m.to(weight_type), x.to(input_type)) for m in (ours, theirs))
        assert launched
        assert [tensor.dtype for tensor in got] == [tensor.dtype for tensor in expected]
        assert_near(got, expected, 0.03)


class HalvedGradient(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: x)
    backward = staticmethod(lambda ctx, dy: dy / 2)


class UnitWithoutGradient(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: unit(x))
    backward = staticmethod(lambda ctx, dy: dy)


def norm_with(normalize):
    return Norm, lambda m, x: m.weight * normalize(x.float()).to(x.dtype)


def doubled_if(condition, base=Norm):
    return base, lambda m, x: base.forward(m, x) * 2 if condition(m, x) else base.forward(m, x)


NEAR_MISSES = {
    "eps outside": (*norm_with(lambda x: x / (x.pow(2).mean(-1, True).sqrt() + 1e-9)), "not those"),
    "a negative eps": (*norm_with(lambda x: unit(x, -1e-9)), "not those"),
    "another axis": (*norm_with(lambda x: x * (x.pow(2).mean(2, True) + 1).rsqrt()), "not those"),
    "centred": (*norm_with(lambda x: unit(x - x.mean(-1, keepdim=True))), "uses sub"),
    "clamped": (*norm_with(lambda x: unit(x.clamp(-6e4, 6e4))), "uses clamp"),
    "multiplied": (*norm_with(lambda x: unit(x) * 1.000001), "not those"),
    "rounded to f16": (*norm_with(lambda x: unit(x).half()), "not those"),
    "moved": (*norm_with(lambda x: unit(x.to("cpu"))), "moves"),
    "detached": (*norm_with(lambda x: unit(x.detach())), "not those"),
    "a gradient's scale": (*norm_with(lambda x: unit(HalvedGradient.apply(x))), "gradient"),
    "its own gradient": (*norm_with(UnitWithoutGradient.apply), "gradient"),
    "squares in 16 bits": (Norm, lambda m, x: m.weight * unit(x), "not those"),
    "an offset of 2": (Norm, lambda m, x: (unit(x.float()) * (2 + m.weight)).type_as(x), "not th"),
    "a residual": (Norm, lambda m, x, residual=None: Norm.forward(m, x), "one input"),
    "a tuple": (Norm, lambda m, x: (Norm.forward(m, x),), "not those"),
    "a log": (Norm, lambda m, x: m.seen.append(x) or Norm.forward(m, x), "reads seen"),
    "a store": (Norm, lambda m, x: setattr(m, "last", x) or Norm.forward(m, x), "sets last"),
    "an error": (Norm, lambda m, x: m.absent(x), "AttributeError"),
    "if f16": (*doubled_if(lambda m, x: x.dtype is torch.float16), "a float16 input"),
    "if f32 weights": (*doubled_if(lambda m, x: m.weight.dtype == torch.float32), "float32 weig"),
    "if long": (*doubled_if(lambda m, x: x.shape[1] > 4096), "uses shape"),
    "if large": (*doubled_if(lambda m, x: x.mean() > 1e4), "uses gt"),
    "if on a GPU": (*doubled_if(lambda m, x: x.is_cuda), "uses is_cuda"),
    "if evaluating": (*doubled_if(lambda m, x: not m.training), "training"),
    "if autocast": (*doubled_if(lambda m, x: torch.is_autocast_enabled()), "under autocast"),
    "if no_grad": (*doubled_if(lambda m, x: not torch.is_grad_enabled()), "without gradients"),
    "an MLP, if f32": (*doubled_if(lambda m, x: x.dtype == torch.float32, MLP), "float32 input"),
    "a limit": (MLP, lambda m, x: m.w2(m.act(m.w1(x).clamp(max=7e3)) * m.w3(x)), "uses clamp"),
    "a scaled gate": (MLP, lambda m, x: m.w2(m.act(m.w1(x) * 1.01) * m.w3(x)), "not those"),
    "a sum": (MLP, lambda m, x: m.w2(m.act(m.w1(x)) + m.w3(x)), "not those"),
    "one projection twice": (MLP, lambda m, x: m.w2(m.act(m.w1(x)) * m.w1(x)), "not those"),
    "ReLU": (MLP, lambda m, x: m.w2(m.w1(x).relu() * m.w3(x)), "uses relu"),
}


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_a_near_miss_is_left_with_a_reason(name):
    base, forward, reason = NEAR_MISSES[name]
    module = variant(base, forward)
    kind, attributes = type(module), list(vars(module))
    report = kt.swap_modules(nn.Sequential(module))
    assert report == 0
    assert reason in report.left["0"]
    assert (type(module), list(vars(module))) == (kind, attributes)


CHANGES = {
    "a limit": (Norm, lambda m: setattr(m, "limit", 0.1)),
    "a method": (Norm, lambda m: setattr(m, "normalize", torch.tanh)),
    "a norm's forward": (Norm, lambda m: setattr(m, "forward", m.weight.mul)),
    "a configuration": (MLP, lambda m: setattr(m.config, "multiplier", 3)),
    "an activation": (MLP, lambda m: setattr(m, "act", nn.Tanh())),
    "an activation's forward": (MLP, lambda m: setattr(m.act, "forward", torch.tanh)),
    "a hook": (MLP, lambda m: m.act.register_forward_hook(lambda _, x, y: 2 * y)),
    "a pre-hook": (MLP, lambda m: m.act.register_forward_pre_hook(lambda _, x: 2 * x[0])),
    "a backward hook": (
        MLP,
        lambda m: m.act.register_full_backward_hook(lambda _, d, __: (-d[0],)),
    ),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_to_one_instance_is_followed_before_and_after_the_swap(name):
    kind, change = CHANGES[name]
    theirs, x = kind(), torch.randn(5, 16)
    before, after = copy.deepcopy(theirs), copy.deepcopy(theirs)
    change(theirs)
    change(before)
    report = kt.swap_modules(nn.Sequential(after, before))
    assert (list(report.changed), list(report.left)) == (["0"], ["1"])
    change(after)
    torch.testing.assert_close(results(after, x), results(theirs, x), rtol=0, atol=0)
    assert list(kt.swap_modules(after).left) == [""]


def test_a_new_epsilon_counts_at_once_and_gets_the_kernel_with_another_swap(launched):
    theirs, x = language_model().model.norm, torch.randn(5, 16)
    ours = swapped_copy(theirs)
    ours.variance_epsilon = theirs.variance_epsilon = 0.5
    torch.testing.assert_close(ours(x), theirs(x))
    assert kt.swap_modules(ours) == 1
    torch.testing.assert_close(ours(hidden_states=x), theirs(x))
    assert launched == ["rms_norm"]


def test_an_mlp_calls_its_projections_as_modules_and_the_swap_calls_none(launched):
    mlp, calls = language_model().model.layers[0].mlp, []
    for name in ("gate_proj", "up_proj", "down_proj"):
        getattr(mlp, name).register_forward_hook(lambda *_, name=name: calls.append(name))
    mlp.register_forward_hook(lambda *_: calls.append("mlp"))
    kt.swap_modules(mlp)
    mlp.up_proj = nn.Sequential(mlp.up_proj, nn.Tanh())
    mlp(torch.randn(5, 16))
    assert (calls, launched) == (["gate_proj", "up_proj", "down_proj", "mlp"], ["swiglu"])


def test_a_hook_on_all_modules_sees_the_activation():
    mlp, seen = swapped_copy(MLP()), []
    with nn.modules.module.register_module_forward_hook(lambda module, *_: seen.append(module)):
        mlp(torch.randn(5, 16))
    assert mlp.act in seen


def test_tensors_that_a_kernel_does_not_take_go_to_pytorch(launched):
    norm, mlp, x = Norm(), MLP(), torch.randn(5, 16)
    norm.weight = nn.Parameter(torch.randn(1))
    mlp.w3 = nn.Linear(16, 1)
    for theirs, input in ((norm, x), (mlp, x), (Norm().double(), x), (Norm(), x[:0])):
        torch.testing.assert_close(swapped_copy(theirs)(input), theirs(input))
    torch.func.grad(lambda x, norm: norm(x).sum())(x, swapped_copy(Norm()))
    assert not launched


def test_only_a_large_call_goes_to_the_kernel(monkeypatch):
    monkeypatch.undo()
    norm = swapped_copy(Norm())
    assert "kernelgate" in norm(torch.ones(2**14, 16)).grad_fn.name()
    assert "kernelgate" not in norm(torch.ones(2**14 - 1, 16)).grad_fn.name()


def test_a_model_can_be_swapped_without_weights_and_in_inference_mode():
    with torch.device("meta"), torch.inference_mode(), torch.autocast("cpu"):
        assert kt.swap_modules(nn.Sequential(Norm(), MLP())) == 2


def test_a_lazy_module_is_not_taken_for_a_norm():
    lazy = Norm()
    lazy.weight = nn.UninitializedParameter()
    assert kt.swap_modules(lazy).summary() == "changed nothing"


@pytest.mark.parametrize(
    "keywords",
    [
        {"labels": TOKENS, "num_items_in_batch": 5},
        {"labels": TOKENS, "ignore_index": 4},
        {"labels": TOKENS, "shift_labels": TOKENS.flip(1)},
        {"labels": torch.full_like(TOKENS, -100)},
    ],
)
def test_the_loss_keeps_its_options(launched, keywords):
    theirs = language_model()
    logits = torch.randn(2, 7, 32, dtype=torch.bfloat16, requires_grad=True)
    models = swapped_copy(theirs), theirs
    losses = [model.loss_function(logits, vocab_size=32, **keywords) for model in models]
    assert launched == ["cross_entropy"]
    torch.testing.assert_close(*losses, equal_nan=True)
    torch.testing.assert_close(*(torch.autograd.grad(loss, logits) for loss in losses))


def test_a_loss_of_the_users_own_stays():
    model = language_model()
    model.loss_function = functional.mse_loss
    kt.swap_modules(model)
    assert model.loss_function is functional.mse_loss


def saved_and_loaded(model):
    file = io.BytesIO()
    torch.save(model, file)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, saved_and_loaded])
def test_a_duplicate_is_still_swapped_and_has_its_own_weights(launched, duplicate):
    model = swapped_copy(language_model())
    loss, kernels = model(TOKENS, labels=TOKENS).loss, launched.copy()
    other = duplicate(model)
    nn.init.zeros_(model.model.norm.weight)
    assert other(TOKENS, labels=TOKENS).loss == loss
    assert launched == 2 * kernels


def test_a_swapped_model_generates_and_saves_as_before(tmp_path):
    theirs = language_model().eval()
    ours = swapped_copy(theirs)
    options = {"attention_mask": torch.ones_like(TOKENS), "max_new_tokens": 4, "pad_token_id": 0}
    assert torch.equal(ours.generate(TOKENS, **options), theirs.generate(TOKENS, **options))
    assert repr(ours) == repr(theirs)
    ours.save_pretrained(tmp_path)
    loaded = transformers.AutoModelForCausalLM.from_pretrained(tmp_path)
    assert torch.equal(loaded(TOKENS).logits, theirs(TOKENS).logits)


@pytest.mark.slow
def test_a_swapped_model_compiles_whole():
    model = swapped_copy(language_model())
    compiled = torch.compile(model, fullgraph=True, backend="aot_eager")
    losses = [form(TOKENS, labels=TOKENS, use_cache=False).loss for form in (compiled, model)]
    assert_near(*(torch.autograd.grad(loss, model.parameters()) for loss in losses), 1e-4)


def test_the_report_is_the_count_and_says_what_happened():
    replaced = nn.LayerNorm(16)
    replaced.forward = torch.tanh
    report = kt.swap_modules(nn.Sequential(Norm(), nn.RMSNorm(16), MLP(), replaced))
    assert (report + 1, f"{report} {report:02d} {report!r}") == (4, "3 03 3")
    assert json.dumps(report) == "3"
    assert pickle.loads(pickle.dumps(report)).summary().splitlines() == [
        "changed 0 and 1 more: rms_norm",
        "changed 2: swiglu",
        "left 3: its forward is replaced on the instance",
    ]
