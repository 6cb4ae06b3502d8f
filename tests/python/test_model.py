"""verify_model on models of plain PyTorch, each made to show one rule."""

import copy
import json
import random
from pathlib import Path

import kernelgate
import pytest

torch = pytest.importorskip("torch")
nn, functional = torch.nn, torch.nn.functional


class Mlp(nn.Module):
    def __init__(self):
        super().__init__()
        self.gate, self.up, self.down = nn.Linear(16, 24), nn.Linear(16, 24), nn.Linear(24, 16)

    def forward(self, x):
        return self.down(functional.silu(self.gate(x)) * self.up(x))


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.mlp, self.drop = nn.RMSNorm(16, eps=1e-6), Mlp(), nn.Dropout(0.5)

    def forward(self, x, *, scale=1.0):
        return x + scale * self.drop(self.mlp(self.norm(x)))


class Net(nn.Module):
    def __init__(self, layers=3):
        super().__init__()
        self.embed, self.head = nn.Embedding(50, 16), nn.Linear(16, 50, bias=False)
        self.layers = nn.ModuleList(Block() for _ in range(layers))
        self.head.weight = self.embed.weight

    def forward(self, ids):
        x = self.embed(ids)
        for layer in self.layers:
            x = layer(x, scale=0.5)
        return {"logits": self.head(x), "nothing": None}


class Wrapper(nn.Module):
    def __init__(self, forward, **members):
        super().__init__()
        self.function = forward
        for name, member in members.items():
            setattr(self, name, member)

    def forward(self, *args):
        return self.function(self, *args)


class ScaledGradient(torch.autograd.Function):
    @staticmethod
    def forward(_, x):
        return x.clone()

    @staticmethod
    def backward(_, gradient):
        return gradient * 1.01


IDS = torch.arange(42).view(2, 21) * 7 % 50
X = torch.randn(9, 16, generator=torch.Generator().manual_seed(1))


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture
def plain():
    return Net().eval()


@pytest.fixture
def fast(plain):
    return copy.deepcopy(plain)


def wrong_epsilon(net):
    net.layers[1].norm.eps = 1e-3


def dropped_bias(net):
    net.layers[2].mlp.up.bias = None


def other_activation(net):
    mlp = net.layers[0].mlp
    mlp.forward = lambda x: mlp.down(functional.gelu(mlp.gate(x)) * mlp.up(x))


def swapped_children(net):
    mlp = net.layers[0].mlp
    mlp.forward = lambda x: mlp.down(functional.silu(mlp.up(x)) * mlp.gate(x))


def skipped_layer(net):
    net.forward = lambda ids: {
        "logits": net.head(net.layers[2](net.layers[0](net.embed(ids), scale=0.5), scale=0.5))
    }


def result_in_bf16(net):
    net.layers[1].mlp.gate.register_forward_hook(lambda _, __, y: y.bfloat16())


def one_wrong_element(net):
    def spoil(_, __, y):
        y[1, 20, 15] += 1e-3

    net.layers[2].mlp.register_forward_hook(spoil)


def wrong_input_gradient(net):
    net.layers[1].norm.register_forward_pre_hook(lambda _, args: ScaledGradient.apply(*args))


def wrong_weight_gradient(net):
    head = net.head
    head.forward = lambda x: functional.linear(x, ScaledGradient.apply(head.weight))


def hook_on_a_weight(net):
    net.layers[0].mlp.up.bias.register_hook(lambda gradient: gradient / 2)


def frozen_weight(net):
    net.layers[0].mlp.up.bias.requires_grad_(False)


def detached_result(net):
    net.layers[1].mlp.register_forward_hook(lambda _, __, y: y.detach())


def detached_residual(net):
    block = net.layers[1]
    block.forward = lambda x, scale: x.detach() + scale * block.drop(block.mlp(block.norm(x)))


def wrong_number_for_a_child(net):
    def forward(ids):
        x = net.embed(ids)
        for layer, scale in zip(net.layers, (0.5, 0.501, 0.5), strict=True):
            x = layer(x, scale=scale)
        return {"logits": net.head(x)}

    net.forward = forward


def untied_weight(net):
    net.head.weight = nn.Parameter(net.head.weight.detach().clone())


FORWARD_FAULTS = {
    wrong_number_for_a_child: "(root)",
    wrong_epsilon: "layers.1.norm",
    dropped_bias: "layers.2.mlp.up",
    other_activation: "layers.0.mlp",
    swapped_children: "layers.0.mlp",
    skipped_layer: "(root)",
    result_in_bf16: "layers.1.mlp.gate",
    one_wrong_element: "layers.2.mlp",
}
GRADIENT_FAULTS = {
    untied_weight: "head",
    wrong_input_gradient: "layers.1.norm",
    wrong_weight_gradient: "head",
    hook_on_a_weight: "layers.0.mlp.up",
    frozen_weight: "layers.0.mlp.up",
    detached_result: "layers.1.mlp",
    detached_residual: "layers.1",
}


@pytest.mark.parametrize("plant", FORWARD_FAULTS)
def test_a_fault_is_blamed_on_its_module_alone(fast, plain, plant):
    plant(fast)
    results = kernelgate.verify_model(fast, IDS, reference=plain)
    assert (results.verdict, results.culprits) == ("failed", [FORWARD_FAULTS[plant]])


@pytest.mark.parametrize("plant", GRADIENT_FAULTS)
def test_a_fault_in_a_gradient_shows_only_backward(fast, plain, plant):
    plant(fast)
    assert kernelgate.verify_model(fast, IDS, reference=plain)
    results = kernelgate.verify_model(fast, IDS, reference=plain, backward=True)
    assert results.culprits == [GRADIENT_FAULTS[plant]]


def test_two_culprits_come_in_the_order_in_which_they_ran(fast, plain):
    dropped_bias(fast)
    wrong_epsilon(fast)
    results = kernelgate.verify_model(fast, IDS, reference=plain, backward=True)
    assert results.culprits == ["layers.1.norm", "layers.2.mlp.up"]
    assert "Culprits: layers.1.norm, layers.2.mlp.up" in str(results)
    row = next(line for line in str(results).splitlines() if line.startswith("    norm "))
    assert row.split()[:6] == ["norm", "RMSNorm", "FAIL", "in", "1", "3"]


def test_a_weight_that_differs_is_reported_as_that(fast, plain):
    fast.layers[1].mlp.up.weight.data[3, 5] += 1
    results = kernelgate.verify_model(fast, IDS, reference=plain, backward=True)
    assert [case.id for case in results.failures] == ["layers.1.mlp.up:weights"]
    assert "weight differs from the reference's in 1 of 384 elements\n  weight[3, 5]" in str(
        results
    )


def fused_weights(mlp, error=1.0):
    weight = nn.Parameter(torch.cat([mlp.gate.weight, mlp.up.weight]).T.contiguous())
    bias = nn.Parameter(torch.cat([mlp.gate.bias, mlp.up.bias]))

    def forward(own, x):
        gate, up = (x @ own.weight + own.bias).chunk(2, -1)
        return own.down(functional.silu(gate) * up * error)

    return Wrapper(forward, weight=weight, bias=bias, down=mlp.down)


def in_chunks(mlp, error=1.0):
    whole = mlp.forward
    mlp.forward = lambda x: torch.cat([whole(part) for part in x.chunk(3, 1)], 1) * error
    return mlp


def rows_reversed(mlp, error=1.0):
    whole = mlp.forward
    mlp.forward = lambda x: whole(x.flip(1)).flip(1) * error
    return mlp


def wrapped(mlp, error=1.0):
    return Wrapper(lambda own, x: own.inner(x) * error, inner=mlp)


def closing_over_weights(mlp, error=1.0):
    weight, bias = mlp.down.weight, mlp.down.bias
    mlp.forward = lambda x: functional.linear(
        functional.silu(mlp.gate(x)) * mlp.up(x), weight * error, bias
    )
    return mlp


def checkpointed(mlp, error=1.0):
    whole = mlp.forward
    mlp.forward = lambda x: torch.utils.checkpoint.checkpoint(whole, x, use_reentrant=False) * error
    return mlp


def with_a_side_channel(mlp, error=1.0):
    def gate(x):
        mlp.kept = functional.linear(x, mlp.gate.weight, mlp.gate.bias)
        return mlp.kept.detach()

    mlp.gate.forward = gate
    mlp.forward = lambda x: (
        (mlp.gate(x), mlp.down(functional.silu(mlp.kept) * mlp.up(x)))[1] * error
    )
    return mlp


@pytest.mark.parametrize(
    "rewrite",
    [
        fused_weights,
        in_chunks,
        rows_reversed,
        wrapped,
        closing_over_weights,
        checkpointed,
        with_a_side_channel,
    ],
)
@pytest.mark.parametrize("error", [1.0, 1.001])
def test_a_parent_may_divide_its_work_in_another_way(fast, plain, rewrite, error):
    fast.layers[1].mlp = rewrite(fast.layers[1].mlp, error)
    results = kernelgate.verify_model(fast, IDS, reference=plain, backward=True)
    assert (results.passed, results.culprits) == (error == 1, ["layers.1.mlp"] * (error != 1))


def test_a_weight_that_the_reference_lacks_leaves_gradients_unjudged(fast, plain):
    gain = nn.Parameter(torch.ones(5))
    inner = fast.layers[0].norm
    fast.layers[0].norm = Wrapper(lambda own, x: own.inner(x) * own.gain[0], inner=inner, gain=gain)
    assert kernelgate.verify_model(fast, IDS, reference=plain)
    results = kernelgate.verify_model(fast, IDS, reference=plain, backward=True)
    assert results.verdict == "inconclusive"
    assert "layers.0.norm.gain has a gradient" in str(results)


@pytest.mark.parametrize("fast_in_place", [False, True])
@pytest.mark.parametrize("plain_in_place", [False, True])
def test_either_side_may_work_in_place(fast_in_place, plain_in_place):
    first, last = nn.Linear(16, 16), nn.Linear(16, 4)
    fast = nn.Sequential(first, nn.ReLU(fast_in_place), last)
    plain = nn.Sequential(first, nn.ReLU(plain_in_place), last)
    results = kernelgate.verify_model(fast, X, reference=plain, backward=True)
    assert (results.passed, len(results.cases)) == (True, 4)


def test_a_write_in_place_reaches_the_caller_and_its_gradient():
    def forward(own, x):
        y = own.linear(x)
        own.relu(y)
        return y * 3

    plain = Wrapper(forward, linear=nn.Linear(16, 16), relu=nn.ReLU(inplace=True))
    assert kernelgate.verify_model(plain, X, backward=True)
    fast = copy.deepcopy(plain)
    fast.relu.inplace = False
    assert kernelgate.verify_model(fast, X, reference=plain).culprits == ["(root)"]


def test_a_module_that_spoils_its_callers_tensor_is_named(fast, plain):
    def forward(x):
        y = functional.rms_norm(x, [16], eps=1e-6)
        x.data.mul_(1.01)
        return y

    fast.layers[1].norm.forward = forward
    results = kernelgate.verify_model(fast, IDS, reference=plain)
    assert not results
    assert "layers.1.norm overwrites an argument" in str(results)


def test_each_call_of_a_module_is_a_case():
    plain = Wrapper(lambda own, x: own.linear(own.linear(x).tanh()), linear=nn.Linear(16, 16))
    fast, factors = copy.deepcopy(plain), iter([1, 1.01])
    fast.linear.register_forward_hook(lambda _, __, y: y * next(factors))
    results = kernelgate.verify_model(fast, (X,), reference=plain, backward=True)
    verdicts = {case.id: case.verdict for case in results.cases}
    assert verdicts == {"(root)": "pass", "linear": "pass", "linear#2": "fail"}


def test_updated_statistics_are_judged():
    plain = nn.Sequential(nn.BatchNorm1d(16))
    assert kernelgate.verify_model(plain, X, backward=True)
    fast = copy.deepcopy(plain)
    fast[0].momentum = 0.11
    assert "running_mean_after" in str(kernelgate.verify_model(fast, X, reference=plain))


def test_the_models_and_the_random_state_are_left_as_they_were():
    def forward(own, x):
        own.calls += 1
        random.random()
        return own.drop(own.norm(own.linear(x.mul_(2))))

    members = {"linear": nn.Linear(16, 16), "norm": nn.BatchNorm1d(16), "drop": nn.Dropout()}
    model, x = Wrapper(forward, calls=0, **members), X.clone()
    model.linear.weight.grad = torch.ones(16, 16)

    def state():
        tensors = [x, torch.get_rng_state(), model.linear.weight.grad, *model.state_dict().values()]
        names = [sorted(vars(module)) for module in model.modules()]
        others = model.calls, model.linear.bias.grad, random.getstate()
        return [tensor.tolist() for tensor in tensors], names, others

    before = state()
    assert kernelgate.verify_model(model, x, backward=True, exclude="drop")
    assert state() == before


def test_dropout_in_training_is_no_pass_unless_it_is_excluded(plain):
    results = kernelgate.verify_model(plain.train(), IDS)
    assert (results.passed, results.verdict, results.culprits) == (False, "inconclusive", [])
    assert "Inconclusive for layers.0.drop, layers.1.drop, layers.2.drop" in str(results)
    assert "call eval()" in str(results)
    assert not kernelgate.verify_model(plain, IDS, exclude="layers.0")
    results = kernelgate.verify_model(plain, IDS, exclude="layers.*.drop", backward=True)
    assert results.passed
    assert "Excluded: layers.0.drop, layers.1.drop, layers.2.drop" in str(results)


def test_a_module_that_cannot_be_traced_is_listed_with_its_cause():
    model = nn.Sequential(nn.Linear(16, 16), Wrapper(lambda _, x: torch.linalg.svdvals(x)))
    results = kernelgate.verify_model(model, X)
    assert [case.verdict for case in results.cases] == ["pass", "pass", "unsupported"]
    assert not results
    assert "Inconclusive for 1, passed over: linalg_svd at test_model.py:" in str(results)


def test_a_router_may_break_a_tie_either_way():
    def routed(is_reversed):
        def forward(own, x):
            logits = own.gate(x)
            chosen = 3 - logits.flip(1).argmax(1) if is_reversed else logits.topk(1).indices[:, 0]
            y = torch.zeros_like(x)
            for number, expert in enumerate(own.experts):
                y[chosen == number] = expert(x[chosen == number])
            return y

        return forward

    gate, experts = nn.Linear(16, 4, bias=False), nn.ModuleList(Mlp() for _ in range(4))
    x = torch.randn(40, 16)
    x[7] = 0
    fast, plain = (Wrapper(routed(flag), gate=gate, experts=experts) for flag in (True, False))
    assert kernelgate.verify_model(fast, x, reference=plain)
    assert kernelgate.verify_model(plain, x)


def test_under_autocast_the_reference_is_too(fast, plain):
    with torch.autocast("cpu", torch.bfloat16):
        assert kernelgate.verify_model(fast, IDS, reference=plain, backward=True)
        other_activation(fast)
        assert kernelgate.verify_model(fast, IDS, reference=plain).culprits == ["layers.0.mlp"]


def test_it_works_inside_inference_mode(plain):
    with torch.inference_mode():
        assert kernelgate.verify_model(plain, IDS + 0, backward=True)


def test_a_compiled_module_is_judged_whole_and_unchanged(fast, plain):
    graphs = []

    def backend(graph, _):
        graphs.append(graph)
        return lambda *tensors: [y * 1.001 for y in graph(*tensors)]

    fast.layers[1] = torch.compile(fast.layers[1], backend=backend, fullgraph=True)
    results = kernelgate.verify_model(fast, IDS, reference=plain)
    assert (results.culprits, len(graphs)) == (["layers.1"], 1)
    assert not [case for case in results.cases if case.id.startswith("layers.1.")]


@pytest.mark.filterwarnings("ignore:.*should not be instantiated")
@pytest.mark.parametrize("plant", [None, other_activation, wrong_input_gradient])
def test_a_deep_compiled_model_is_judged_layer_by_layer(plant):
    plain = Net(layers=5).eval()
    fast = copy.deepcopy(plain)
    culprits = {other_activation: ["layers.0"], wrong_input_gradient: ["layers.1"]}.get(plant, [])
    if plant:
        plant(fast)
    torch.compiler.reset()
    compiled = torch.compile(fast, backend="aot_eager", fullgraph=True)
    logits = compiled(IDS)["logits"]
    results = kernelgate.verify_model(compiled, IDS, reference=plain, backward=True)
    assert (results.passed, len(results.cases)) == (not plant, 6)
    # The gradient of the tied weight holds the first layer's.
    assert [path for path in results.culprits if path != "(root)"] == culprits
    assert torch.equal(compiled(IDS)["logits"], logits)


def test_a_fault_that_compiling_again_would_hide_is_no_pass():
    factors = iter([1.001, 1])

    def backend(graph, _):
        factor = next(factors)
        return lambda *tensors: [y * factor for y in graph(*tensors)]

    torch.compiler.reset()
    plain = Net(layers=5).eval()
    compiled = torch.compile(plain, backend=backend)
    with torch.no_grad():
        compiled(IDS)
    results = kernelgate.verify_model(compiled, IDS, reference=plain)
    assert results.verdict == "inconclusive"
    assert "its logits changes when it is compiled again" in str(results)


def test_a_whole_model_may_have_more_weights_than_a_definition_has_inputs():
    plain = nn.Sequential(*(nn.LayerNorm(16) for _ in range(40)))
    fast = Wrapper(lambda own, x: own.inner(x), inner=copy.deepcopy(plain))
    for parameter, other in zip(plain.parameters(), fast.parameters(), strict=True):
        other.data.copy_(parameter.data.add_(torch.randn(16) / 10))
    results = kernelgate.verify_model(fast, X, reference=plain, backward=True)
    assert (results.passed, [case.id for case in results.cases]) == (
        True,
        ["(root)", "(root):part2"],
    )
    fast.inner[-1].bias.register_hook(lambda gradient: gradient * 1.01)
    assert not kernelgate.verify_model(fast, X, reference=plain, backward=True)


@pytest.mark.parametrize(
    ("forward", "message"),
    [
        (lambda _, x: x[1:], "out is float32 of shape [8, 16], and the reference's is"),
        (lambda _, x: None, "it returns none of the reference's results"),
        (lambda _, x: (x,), "it returns none of the reference's results"),
    ],
)
def test_a_result_of_another_form_fails(forward, message):
    results = kernelgate.verify_model(Wrapper(forward), X, reference=nn.Identity())
    assert results.culprits == ["(root)"]
    assert message in str(results)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"exclude": "layer.0"}, kernelgate.Error, "no such module"),
        ({"allow": "tf16"}, kernelgate.Error, "choose from tf32"),
        ({"level": "loose"}, kernelgate.Error, "strict"),
        ({"reference": len}, TypeError, "the reference is a torch.nn.Module"),
        ({"reference": Net().bfloat16()}, kernelgate.Error, "Load the reference in the model's"),
        ({"atol": 1e-3}, TypeError, "unknown option 'atol'"),
    ],
)
def test_a_bad_request_is_named(plain, options, error, message):
    with pytest.raises(error, match=message):
        kernelgate.verify_model(plain, IDS, **options)


def test_a_baseline_excuses_only_its_own_failures(fast, plain):
    wrong_epsilon(fast)
    with pytest.raises(AssertionError, match=r"Culprits: layers\.1\.norm"):
        kernelgate.assert_model_correct(fast, IDS, reference=plain)
    kernelgate.verify_model(fast, IDS, reference=plain).save("known.json")
    kernelgate.assert_model_correct(fast, IDS, reference=plain, baseline="known.json")
    fast.layers[2].norm.eps = 1e-3
    results = kernelgate.verify_model(fast, IDS, reference=plain, baseline="known.json")
    assert results.culprits == ["layers.2.norm"]


def test_a_baseline_excuses_no_worse_weights(fast, plain):
    up = fast.layers[0].mlp.up
    up.weight.data *= 1.001
    kernelgate.verify_model(fast, IDS, reference=plain).save("known.json")
    assert kernelgate.verify_model(fast, IDS, reference=plain, baseline="known.json")
    for spoil in (lambda up: up.weight.data.mul_(1.1), lambda up: up.bias.data.mul_(1.001)):
        worse = copy.deepcopy(fast)
        spoil(worse.layers[0].mlp.up)
        assert not kernelgate.verify_model(worse, IDS, reference=plain, baseline="known.json")


def test_a_patch_of_a_class_is_in_the_reference_too_and_no_pass(fast, plain, monkeypatch):
    monkeypatch.setattr(Mlp, "forward", lambda own, x: own.down(own.gate(x) * own.up(x)))
    results = kernelgate.verify_model(fast, IDS, reference=plain)
    assert results.verdict == "inconclusive"
    assert "Mlp.forward has been replaced" in str(results)
    with pytest.raises(kernelgate.Error, match="shallow copy"):
        kernelgate.verify_model(copy.copy(plain), IDS, reference=plain)


class Cache:
    def __init__(self):
        self.rows, self.position = None, 0


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda cache, y: vars(cache).update(position=9), "the reference writes in1.rows"),
        (lambda cache, y: vars(cache).update(rows=y, position=1), "in1.position is 1, and the"),
    ],
)
def test_a_cache_that_is_not_kept_up_fails_its_module(write, message):
    def built(write):
        inner = Wrapper(lambda _, x, cache: write(cache, x * 2) or x * 3)
        return Wrapper(lambda own, x, cache: own.inner(x, cache) + 1, inner=inner)

    plain = built(lambda cache, y: vars(cache).update(rows=y, position=9))
    assert kernelgate.verify_model(plain, (X, Cache()))
    results = kernelgate.verify_model(built(write), (X, Cache()), reference=plain)
    assert results.culprits == ["inner"]
    assert message in str(results)


def test_a_result_that_the_model_leaves_out_fails_unless_it_is_named():
    fast = Wrapper(lambda _, x: {"loss": None, "y": x * 2})
    plain = Wrapper(lambda _, x: {"loss": x.sum(), "y": x * 2})
    assert "it does not return loss" in str(kernelgate.verify_model(fast, X, reference=plain))
    assert kernelgate.verify_model(fast, X, reference=plain, unchecked="loss")


def test_a_reentrant_checkpoint_is_refused_backward():
    checkpoint = torch.utils.checkpoint.checkpoint
    model = Wrapper(lambda _, x: checkpoint(torch.sin, x, use_reentrant=True))
    with pytest.raises(kernelgate.Error, match="use_reentrant=False"):
        kernelgate.verify_model(model, X, backward=True)


def test_the_program_gives_each_outcome_its_exit_status(fast, plain, run):
    wrong_epsilon(fast)
    models = [plain, fast, copy.deepcopy(plain).train()]
    for status, model in enumerate(models):
        kernelgate.verify_model(model, IDS, reference=model if status == 2 else plain).save(
            "r.json"
        )
        assert run("kernelgate", "report", "r.json", "--out", "out").returncode == status
    assert 'name="layers.2.mlp.down"' in Path("out/junit.xml").read_text()
    assert "NOT JUDGED" in Path("out/summary.md").read_text()


def test_a_saved_failure_is_judged_again_without_python(fast, plain, run):
    wrong_input_gradient(fast)
    results = kernelgate.verify_model(fast, IDS, reference=plain, backward=True, failures="saved")
    (path,) = Path("saved").iterdir()
    assert f"saved: {path}" in str(results)
    done = run("kernelgate", "check", str(path))
    assert done.returncode == 1
    assert results.failures[0].message.splitlines()[-1] in done.stdout


@pytest.mark.parametrize("plant", [wrong_epsilon, wrong_weight_gradient, other_activation])
def test_a_culprit_leads_to_a_small_case(fast, plain, plant):
    plant(fast)
    backward = plant in GRADIENT_FAULTS
    results = kernelgate.verify_model(fast, IDS, reference=plain, backward=backward)
    kernel, op = results.isolate(results.culprits[0])
    swept = kernelgate.verify(kernel, op, profile="smoke")
    swept.save("swept.json")
    example = json.loads(Path("swept.json").read_text())["failures"][0]["example"]
    assert example["shape"] == [1, 1]
    assert not eval(example["replay"])
    assert kernelgate.verify(*results.isolate("layers.2"), profile="smoke")


def test_the_sweep_of_a_culprit_has_the_recorded_call(fast, plain):
    up = fast.layers[2].mlp.up
    up.register_forward_hook(lambda _, __, y: y + 1e-3 * (y.shape[:2] == (9, 21)))
    results = kernelgate.verify_model(fast, IDS[:1].expand(9, 21), reference=plain)
    swept = kernelgate.verify(*results.isolate("layers.2.mlp.up"), profile="smoke")
    assert [case.shape for case in swept.failures] == [(9, 21)]


@pytest.mark.slow
def test_pytests_report_and_baseline_take_models(run):
    Path("test_mine.py").write_text(
        "import kernelgate, torch\n"
        "def test_net():\n"
        "    torch.manual_seed(0)\n"
        "    fast, plain = (torch.nn.Sequential(torch.nn.GELU(it)) for it in ('tanh', 'none'))\n"
        "    kernelgate.assert_model_correct(fast, torch.randn(99), reference=plain)\n"
    )
    assert "Culprits: 0" in run("python", "-m", "pytest", "--kernelgate-report=out").stdout
    assert run("python", "-m", "pytest", "--kernelgate-baseline=out/report.json").returncode == 0
