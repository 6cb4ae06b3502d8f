"""kernelgate.torch gives PyTorch's result or raises, in PyTorch's modes and on unusual inputs."""

import contextlib
import copy
import functools
import importlib

import kernelgate
import pytest

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning:torch",
    "ignore::FutureWarning:torch",
    "ignore:There is a performance drop",
    "ignore:Mismatch dtype between input and weight",
)


@pytest.fixture
def kt(torch):
    torch.manual_seed(0)
    return importlib.import_module("kernelgate.torch")


# Each takes kernelgate.torch or torch.nn.functional, and a matrix with 4 columns.
CALLS = {
    "layer_norm": lambda home, x: home.layer_norm(x, (4,)),
    "rms_norm": lambda home, x: home.rms_norm(x, (4,)),
    "softmax": lambda home, x: home.softmax(x, 0),
    "log_softmax": lambda home, x: home.log_softmax(x, 1),
    "gelu": lambda home, x: home.gelu(x),
    "cross_entropy": lambda home, x: home.cross_entropy(x, x.new_ones(len(x)).long()),
    "dropout": lambda home, x: home.dropout(x, 1.0),
}


def test_a_uint8_label_is_not_taken_for_a_negative_ignore_index(torch, kt):
    logits, labels = torch.randn(2, 200), torch.tensor([156, 3], dtype=torch.uint8)
    expected = torch.nn.functional.cross_entropy(logits, labels)
    torch.testing.assert_close(kt.cross_entropy(logits, labels), expected)


@pytest.mark.parametrize("compiled", [False, True])
def test_a_label_that_is_out_of_range_raises_unless_it_is_ignored(torch, kt, compiled):
    loss = functools.partial(kt.cross_entropy, torch.randn(1, 3, 2), ignore_index=7)
    if compiled:
        loss = torch.compile(loss, fullgraph=True, backend="aot_eager", dynamic=True)
    assert loss(torch.tensor([[2, 7]])).isfinite()
    for label in (3, -1, -100):
        with pytest.raises(IndexError, match=f"Target {label} is out of bounds"):
            loss(torch.tensor([[0, label]]))


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("rows", [0, slice(None)])
def test_the_gradient_of_large_logits_is_pytorchs(torch, kt, dtype, rows):
    logits = torch.randn(4, 5) + torch.tensor([[-1e9], [0], [1e5], [-3e38]])
    logits = logits[rows].to(getattr(torch, dtype)).requires_grad_()
    labels = torch.tensor([1, 2, 3, -100])[rows]
    losses = kt.cross_entropy(logits, labels), torch.nn.CrossEntropyLoss()(logits.float(), labels)
    torch.testing.assert_close(*(torch.autograd.grad(loss, logits) for loss in losses))


def test_a_weight_and_a_bias_may_differ_in_type(torch, kt):
    x, weight, bias = torch.randn(3, 4).bfloat16(), torch.randn(4).bfloat16(), torch.randn(4)
    expected = torch.nn.functional.layer_norm(x, (4,), weight.float(), bias)
    torch.testing.assert_close(kt.layer_norm(x, (4,), weight, bias), expected)


def test_a_weight_on_the_meta_device_is_refused(torch, kt):
    norm = kt.LayerNorm(4, device="meta")
    assert norm(torch.ones(3, 4, device="meta")).is_meta
    with pytest.raises(kernelgate.Error, match="meta device"):
        norm(torch.ones(3, 4))


def test_dropout_checks_its_probability_outside_training_too(torch, kt):
    with pytest.raises(ValueError, match="p must be"):
        kt.dropout(torch.ones(3), 10, training=False)


@pytest.mark.parametrize("name", CALLS)
def test_forward_mode_raises(torch, kt, name):
    function, x = functools.partial(CALLS[name], kt), torch.randn(3, 4)
    forward_ad = torch.autograd.forward_ad
    refusal = functools.partial(pytest.raises, NotImplementedError, match="forward-mode")
    with refusal():
        torch.func.jvp(function, (x,), (x,))
    with forward_ad.dual_level(), torch.no_grad(), refusal():
        function(forward_ad.make_dual(x, x))
    result = function(x.requires_grad_())
    with forward_ad.dual_level(), refusal():
        result.backward(forward_ad.make_dual(*(torch.ones_like(result) for _ in range(2))))


def test_forward_mode_raises_for_a_weight_a_list_and_an_outer_transform(torch, kt):
    x, jvp = torch.randn(4), torch.func.jvp
    for function in (
        lambda weight: kt.rms_norm(x, (4,), weight),
        lambda member: torch.ops.kernelgate.global_norm([x, member])[0],
        lambda outer: jvp(lambda inner: inner * kt.gelu(outer), (x,), (x,))[1],
        torch.vmap(kt.gelu),
    ):
        with pytest.raises(NotImplementedError, match="forward-mode"):
            jvp(function, (x,), (x,))


def test_forward_mode_allows_a_call_that_no_tangent_reaches(torch, kt):
    x = torch.randn(4)
    _, tangent = torch.func.jvp(lambda factor: factor * kt.gelu(x), (x,), (torch.ones(4),))
    torch.testing.assert_close(tangent, torch.nn.functional.gelu(x))


@pytest.mark.parametrize("name", CALLS)
def test_vmap_is_pytorchs(torch, kt, name):
    x = torch.randn(3, 2, 4)
    results = [
        torch.vmap(functools.partial(CALLS[name], home), 1, randomness="different")(x)
        for home in (kt, torch.nn.functional)
    ]
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("name", CALLS)
def test_func_grad_and_second_derivatives_raise(torch, kt, name):
    def total(x):
        return CALLS[name](kt, x).square().sum()

    with pytest.raises(RuntimeError, match="functorch"):
        torch.func.grad(total)(torch.randn(3, 4))
    with pytest.raises(RuntimeError, match="no autograd formula"):
        torch.autograd.functional.hessian(total, torch.randn(3, 4))


@contextlib.contextmanager
def autocast_on(torch, device):
    """CUDA's tensors are fake, and torch.autocast would turn itself off without a GPU."""
    is_fake = device == "cuda"
    with torch._subclasses.FakeTensorMode() if is_fake else contextlib.nullcontext():
        torch.set_autocast_enabled(device, True)
        try:
            with torch.no_grad():
                yield
        finally:
            torch.set_autocast_enabled(device, False)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_autocast_gives_pytorchs_types(torch, kt, device, dtype):
    place = {"device": device, "dtype": getattr(torch, dtype)}
    calls = CALLS | {"given type": lambda home, x: home.softmax(x, 1, dtype=torch.float16)}
    modules = {"LayerNorm": [4], "RMSNorm": [4], "GELU": [], "Dropout": []}
    with autocast_on(torch, device):
        x = torch.ones(3, 4, **place)
        for name, call in calls.items():
            assert call(kt, x).dtype == call(torch.nn.functional, x).dtype, name
        for name, sizes in modules.items():
            ours, theirs = (
                getattr(home, name)(*sizes, **(place if sizes else {})) for home in (kt, torch.nn)
            )
            assert ours(x).dtype == theirs(x).dtype, name


def test_autocast_on_a_gpu_leaves_the_cpus_tensors_alone(torch, kt):
    with autocast_on(torch, "cuda"):
        assert kt.softmax(torch.ones(3, dtype=torch.float16), 0).dtype == torch.float16


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_swapped_gelu_of_transformers_keeps_its_type_under_autocast(torch, kt, device):
    class NewGELUActivation(torch.nn.Module):
        __module__ = "transformers.activations"

        def forward(self, x):
            return 0.5 * x * (1 + torch.tanh(0.79788456 * (x + 0.044715 * torch.pow(x, 3.0))))

    theirs = NewGELUActivation()
    ours = copy.deepcopy(theirs)
    assert kt.swap_modules(ours) == 1
    with autocast_on(torch, device):
        x = torch.ones(3, device=device, dtype=torch.bfloat16)
        assert ours(x).dtype == theirs(x).dtype


def test_a_seed_gives_the_mask_that_it_always_has(torch, kt):
    kept = kt.dropout(torch.ones(32)).nonzero().flatten().tolist()
    assert kept == [3, 4, 6, 7, 8, 11, 12, 15, 16, 17, 18, 19, 20, 21, 23, 27, 29, 31]


@pytest.fixture
def capture(torch, monkeypatch):
    """A mock of torch.cuda.graph: PyTorch only says that its stream is capturing."""

    @contextlib.contextmanager
    def capture():
        with monkeypatch.context() as patch:
            patch.setattr(torch.cuda, "is_initialized", lambda: True)
            patch.setattr(torch.cuda, "is_current_stream_capturing", lambda: True)
            yield

    return capture


def test_a_call_that_reads_the_host_cannot_be_captured(torch, kt, capture):
    x, key, half = torch.ones(2, 4), torch.tensor([1, 2]), torch.tensor([0.5])
    ops = torch.ops.kernelgate
    param = torch.nn.Parameter(torch.ones(3))
    param.grad = torch.ones(3)
    optimizer = kt.AdamW([param])
    with capture():
        for call in (
            lambda: kt.dropout(x),
            lambda: ops.fused_dropout_add_layer_norm(x, x, key),
            lambda: ops.lamb(x, x, half, half, half, x, x),
            optimizer.step,
        ):
            with pytest.raises(RuntimeError, match="cannot be captured"):
                call()
        assert kt.dropout(x, training=False) is x
        ops.fused_dropout_add_layer_norm(x, x, key, is_test=True)
        ops.fused_dropout_add_layer_norm(x, x, key, p=0.0)
    assert not optimizer.state


def test_cross_entropy_can_be_captured(torch, kt, capture):
    logits = (torch.randn(2, 4) + torch.tensor([[0], [-1e9]])).requires_grad_()
    expected = torch.autograd.grad(CALLS["cross_entropy"](torch.nn.functional, logits), logits)
    with capture():
        gradient = torch.autograd.grad(CALLS["cross_entropy"](kt, logits), logits)
    torch.testing.assert_close(gradient, expected)


@pytest.mark.parametrize(
    "name", ["dropout", "fused_dropout_add_layer_norm", "lamb", "adamw_step_", "gelu"]
)
def test_reduce_overhead_keeps_a_call_that_reads_the_host_out_of_its_graphs(torch, kt, name):
    inductor = importlib.import_module("torch._inductor.utils")
    node = torch.fx.Graph().call_function(getattr(torch.ops.kernelgate, name).default)
    assert inductor.is_cudagraph_unsafe_fx_node(node) == (name != "gelu")
