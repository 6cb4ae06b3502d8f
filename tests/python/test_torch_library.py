"""kernelgate.torch, held to PyTorch's own functions, modules and optimiser."""

import copy
import importlib
import math

import kernelgate
import pytest

# PyTorch's compiler imports modules that its own code has deprecated.
pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning:torch", "ignore::FutureWarning:torch"
)


@pytest.fixture
def kt(torch):
    torch.manual_seed(0)
    return importlib.import_module("kernelgate.torch")


def sample_calls(torch):
    """By operator: its tensors, of which the matrices are strided, and its attributes."""

    def matrix(grad=False):
        return torch.randn(8, 3).t().requires_grad_(grad)

    def vector(size=8, grad=False):
        return (torch.rand(size) + 0.5).requires_grad_(grad)

    mask = (torch.rand(3, 8) < 0.5).to(torch.uint8)
    key, labels, half = torch.tensor([1, 2]), torch.tensor([7, -100, 0]), torch.tensor([0.5])
    count = torch.zeros(1, dtype=torch.int32)
    statistics = (vector(3), vector(3))
    affine = (vector(grad=True), vector(grad=True))
    scaling = {
        "incr_every_n_steps": 2,
        "decr_every_n_nan_or_inf": 1,
        "incr_ratio": 2.0,
        "decr_ratio": 0.5,
    }
    return {
        "scale": ([matrix(True)], {"scale": 3.0}),
        "check_finite_and_unscale": ([[matrix(), vector()], half], {}),
        "update_loss_scaling": ([[matrix()], torch.tensor([True]), half, count, count], scaling),
        "clip_by_norm": ([matrix()], {"max_norm": 1.0}),
        "lamb": ([vector(), vector(), half, half, half, vector(), vector()], {}),
        "dropout": ([matrix(True), key], {"p": 0.25}),
        "dropout_grad": ([matrix(), mask], {}),
        "layer_norm": ([matrix(True), *affine], {}),
        "layer_norm_grad": ([matrix(), *statistics, matrix()], {}),
        "column_sum": ([matrix(True)], {}),
        "fused_dropout_add_layer_norm": (
            [matrix(True), matrix(True), key, vector(grad=True), *affine],
            {},
        ),
        "fused_dropout_add_layer_norm_grad": ([matrix(), *statistics, matrix(), mask], {}),
        "adamw": ([*([vector()] for _ in range(4)), [], half, half, half], {}),
        "cross_entropy": ([matrix(True), labels], {"label_smoothing": 0.25}),
        "cross_entropy_grad": ([matrix(), labels, *statistics], {}),
        "gelu": ([matrix(True)], {"approximate": "tanh"}),
        "gelu_grad": ([matrix(), matrix()], {}),
        "global_norm": ([[matrix(), vector()]], {}),
        "quantize_fp8": ([matrix()], {"block": 3}),
        "rms_norm": ([matrix(True), vector(grad=True), matrix(True)], {"weight_offset": 1.0}),
        "rms_norm_grad": ([matrix(), vector(3), matrix()], {}),
        "rope": ([torch.randn(2, 3, 2, 16, requires_grad=True), matrix(), matrix()], {}),
        "softmax": ([matrix(True)], {"log": True}),
        "softmax_grad": ([matrix(), matrix()], {}),
        "swiglu": ([matrix(True), matrix(True)], {}),
        "swiglu_grad": ([matrix(), matrix(), matrix()], {}),
    }


# opcheck reads the gradient of its own copies.
@pytest.mark.filterwarnings("ignore:The .grad attribute")
@pytest.mark.parametrize("name", kernelgate.ops.__all__)
def test_each_operator_passes_opcheck_and_gradcheck(torch, kt, name):
    tensors, attributes = sample_calls(torch)[name]
    operator = getattr(torch.ops.kernelgate, name)
    torch.library.opcheck(operator, tensors, attributes)
    if getattr(tensors[0], "requires_grad", False):
        doubles = [one.double() if one.is_floating_point() else one for one in tensors]

        def differentiable(*some):
            results = operator(*some, **attributes)
            results = [results] if torch.is_tensor(results) else results
            return tuple(one for one in results if one.requires_grad)

        assert torch.autograd.gradcheck(differentiable, doubles)


@pytest.mark.parametrize(
    ("name", "rest", "options"),
    [
        ("layer_norm", [(5, 6), "weight", "weight"], {}),
        ("layer_norm", [(6,)], {"eps": 0.5}),
        ("rms_norm", [(5, 6), "weight"], {}),
        ("softmax", [1], {}),
        ("log_softmax", [0], {}),
        ("gelu", [], {"approximate": "tanh"}),
        ("cross_entropy", ["target"], {"label_smoothing": 0.1, "ignore_index": 2}),
        ("cross_entropy", ["target"], {"reduction": "none"}),
    ],
)
def test_a_function_is_pytorchs_on_a_strided_input(torch, kt, name, rest, options):
    x = (torch.randn(6, 5, 4) / 1000).permute(2, 1, 0).requires_grad_()
    made = {
        "weight": lambda: torch.randn(5, 6, requires_grad=True),
        "target": lambda: torch.randint(5, (4, 6)),
    }
    arguments = [x, *(made[one]() if isinstance(one, str) else one for one in rest)]
    varied = [one for one in arguments if getattr(one, "requires_grad", False)]
    ours, theirs = (
        getattr(home, name)(*arguments, **options) for home in (kt, torch.nn.functional)
    )
    torch.testing.assert_close(ours, theirs)
    upstream = torch.randn_like(theirs)
    gradients = [torch.autograd.grad(one, varied, upstream) for one in (ours, theirs)]
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-3)


def small_model(torch, p=0.0):
    nn = torch.nn
    layers = [
        nn.Linear(8, 16),
        nn.LayerNorm(16),
        nn.GELU(),
        nn.Dropout(p),
        nn.RMSNorm(16),
        nn.Linear(16, 5),
    ]
    return nn.Sequential(*layers)


@pytest.mark.slow
def test_a_swapped_model_compiles_whole_and_draws_a_new_mask_each_time(torch, kt):
    model = small_model(torch, p=0.5)
    names = list(model.state_dict())
    assert kt.swap_modules(model) == 4
    assert list(model.state_dict()) == names
    x, labels = torch.randn(7, 8), torch.randint(5, (7,))

    def loss():
        return kt.cross_entropy(model(x), labels)

    compiled = torch.compile(loss, fullgraph=True)
    assert compiled() != compiled()
    model.eval()
    gradients = [torch.autograd.grad(one(), list(model.parameters())) for one in (compiled, loss)]
    torch.testing.assert_close(*gradients)
    labels[3] = 5
    with pytest.raises(IndexError, match="Target 5"):
        compiled()


@pytest.mark.parametrize("prepare", ["plain", "compiled", "scaled"])
def test_adamw_follows_pytorchs_with_clipping_and_a_parameter_that_skips_steps(torch, kt, prepare):
    theirs = small_model(torch)
    ours = copy.deepcopy(theirs)
    ours[0].weight.data = ours[0].weight.data.t().contiguous().t()
    their_optimizer = torch.optim.AdamW(theirs.parameters(), lr=0.01, weight_decay=0.1)
    optimizer = kt.AdamW(ours.parameters(), lr=0.01, weight_decay=0.1, max_grad_norm=0.5)
    scaler = torch.amp.GradScaler("cpu", enabled=prepare == "scaled")

    def step():
        scaler.step(optimizer)

    if prepare == "compiled":
        step = torch.compile(optimizer.step, fullgraph=True, backend="aot_eager")
    for number in range(4):
        x = torch.randn(7, 8)
        for model, scale in ((theirs, lambda loss: loss), (ours, scaler.scale)):
            model.zero_grad()
            model[1].bias.requires_grad_(number != 1)
            scale(model(x).square().sum()).backward()
        norm = torch.nn.utils.clip_grad_norm_(theirs.parameters(), 0.5)
        their_optimizer.step()
        step()
        scaler.update()
        assert optimizer.grad_norm.item() == pytest.approx(norm.item(), rel=1e-4)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("compiled", [False, True])
def test_adamw_warns_when_it_skips_a_step_whose_gradients_overflowed(torch, kt, compiled):
    param = torch.nn.Parameter(torch.ones(3))
    param.grad = torch.tensor([1, math.inf, 1])
    optimizer = kt.AdamW([param], max_grad_norm=1.0)
    step = optimizer.step
    if compiled:
        step = torch.compile(step, fullgraph=True, backend="aot_eager")
    with pytest.warns(UserWarning, match="skipped a step"):
        step()
    assert param.tolist() == [1, 1, 1]
    assert optimizer.state[param]["step"] == 0


def test_options_that_we_lack_are_refused_and_not_ignored(torch, kt):
    param = torch.nn.Parameter(torch.ones(2, 3))
    param.grad = torch.ones(2, 3)
    options = dict.fromkeys(["max_grad_norm", "maximize", "amsgrad", "differentiable"], 1)
    for option, value in (options | {"decoupled_weight_decay": False}).items():
        with pytest.raises(RuntimeError, match=option):
            kt.AdamW([{"params": [param], option: value}]).step()
    with pytest.raises(ValueError, match="class weights"):
        kt.cross_entropy(param, torch.tensor([0, 1]), torch.ones(3))
    with pytest.raises(ValueError, match="class indices"):
        kt.cross_entropy(param, torch.tensor([False, True]))


@pytest.mark.parametrize("edit", ["in place", "data", "new data", "before a load", "under compile"])
def test_an_edit_of_a_16_bit_parameter_reaches_its_master(torch, kt, edit):
    param = torch.nn.Parameter(torch.ones(2, dtype=torch.bfloat16))
    param.grad = torch.ones_like(param)
    optimizer = kt.AdamW([param], lr=2.0**-12, weight_decay=0)
    optimizer.step()
    if edit == "new data":
        param.data = param.new_tensor([5, 1])
    else:
        (param.detach() if edit == "in place" else param.data)[0] = 5
    if edit == "before a load":
        optimizer.load_state_dict(optimizer.state_dict())
    step = optimizer.step
    if edit == "under compile":
        step = torch.compile(step, fullgraph=True, backend="aot_eager")
    step()
    masters = optimizer.state[param]["master_param"].tolist()
    assert masters == pytest.approx([5 - 2.0**-12, 1 - 2.0**-11], abs=1e-6)


def test_adamw_keeps_small_steps_of_a_16_bit_parameter_across_a_checkpoint(torch, kt):
    param = torch.nn.Parameter(torch.ones(3, dtype=torch.bfloat16))
    param.grad = torch.ones_like(param)
    saved = None
    for _ in range(8):
        optimizer = kt.AdamW([param], lr=2.0**-10, weight_decay=0)
        if saved:
            optimizer.load_state_dict(saved)
        optimizer.step()
        saved = copy.deepcopy(optimizer.state_dict())
    assert param.tolist() == [1 - 2.0**-7] * 3


def test_adamw_goes_on_from_a_checkpoint_of_pytorchs(torch, kt):
    first, second = (torch.nn.Parameter(torch.ones(3)) for _ in range(2))
    first.grad, second.grad = torch.randn(3), torch.randn(3)
    theirs, ours = torch.optim.AdamW([first], lr=0.1), kt.AdamW([second])
    theirs.step()
    ours.load_state_dict(theirs.state_dict())
    second.data.copy_(first)
    first.grad = second.grad
    theirs.step()
    ours.step()
    torch.testing.assert_close(second, first)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_a_write_to_the_end_of_a_large_strided_parameter_changes_no_other_master(torch, kt, dtype):
    param = torch.nn.Parameter(torch.randn(1025, 1025).to(getattr(torch, dtype)).t())
    param.grad = torch.randn_like(param)
    optimizer = kt.AdamW([param])
    optimizer.step()
    expected = optimizer.state[param]["master_param"].clone()
    param.data[-1, -1] = expected[-1, -1] = 9
    optimizer.param_groups[0]["lr"] = 0
    optimizer.step()
    assert torch.equal(optimizer.state[param]["master_param"], expected)
    assert torch.equal(param, expected.to(param.dtype))


def test_a_parameter_that_becomes_f32_does_not_pass_its_master_to_the_next(torch, kt):
    params = [torch.nn.Parameter(torch.ones(1, dtype=torch.bfloat16)) for _ in range(2)]
    optimizer = kt.AdamW(params, lr=2.0**-12, weight_decay=0)
    for _ in range(2):
        for param, sign in zip(params, (-1, 1), strict=True):
            param.grad = torch.full_like(param, sign)
        optimizer.step()
        params[0].data = params[0].data.float()
    assert optimizer.state[params[1]]["master_param"].item() == pytest.approx(1 - 2.0**-11)


def test_the_hooks_of_a_load_see_the_state_and_may_replace_it(torch, kt):
    param = torch.nn.Parameter(torch.ones(1))
    param.grad = torch.ones(1)
    adam, optimizer = torch.optim.Adam([param]), kt.AdamW([param])
    adam.step()
    seen = []
    optimizer.register_load_state_dict_pre_hook(
        lambda _, given: given | {"state": {0: given["state"][0] | {"step": 7}}}
    )
    optimizer.register_load_state_dict_post_hook(
        lambda _: seen.append(optimizer.state[param]["step"].item())
    )
    optimizer.load_state_dict(adam.state_dict())
    optimizer.step()
    assert seen == [7]
    assert optimizer.state[param]["step"] == 8


def test_the_norm_of_a_step_without_gradients_is_zero(torch, kt):
    param = torch.nn.Parameter(torch.ones(1))
    param.grad = torch.ones(1)
    optimizer = kt.AdamW([param], max_grad_norm=1.0)
    optimizer.step()
    optimizer.zero_grad()
    optimizer.step()
    assert optimizer.grad_norm == torch.nn.utils.clip_grad_norm_([param], 1.0) == 0


def test_a_scaler_skips_an_overflowed_step_without_a_warning(torch, kt):
    param = torch.nn.Parameter(torch.ones(1))
    optimizer, scaler = kt.AdamW([param], max_grad_norm=1.0), torch.amp.GradScaler("cpu")
    scaler.scale(param * 1e38).backward()
    scaler.step(optimizer)
    assert param.item() == 1


def test_a_plain_op_warns_when_it_would_cut_the_graph(torch):
    x = torch.ones(3, requires_grad=True)
    with pytest.warns(UserWarning, match="records no gradient"):
        kernelgate.ops.gelu(x)
    with torch.no_grad():
        kernelgate.ops.gelu(x)


def test_matmul_and_attention_judge_other_peoples_kernels(torch):
    functional = torch.nn.functional

    def aligned_to_the_first_key(q, k, v, scale, causal):
        return functional.scaled_dot_product_attention(q, k, v, scale=scale, is_causal=causal)

    def attention(q, k, v, scale, causal):
        queries, keys = q.shape[2], k.shape[2]
        seen = torch.ones(queries, keys, dtype=torch.bool).tril(keys - queries if causal else keys)
        return functional.scaled_dot_product_attention(q, k, v, seen, scale=scale)

    options = {"framework": "torch", "dtype": ["f32", "bf16"], "profile": "smoke"}
    assert kernelgate.verify(lambda a, b: a @ b, op="matmul", **options)
    assert not kernelgate.verify(lambda a, b: a[:, 1:] @ b[1:], op="matmul", **options)
    shapes = {"shape": [(2, 2, 5, 9, 16), (1, 2, 9, 5, 16)]}
    assert kernelgate.verify(attention, op="attention", **options, **shapes)
    assert not kernelgate.verify(aligned_to_the_first_key, op="attention", **options, **shapes)


@pytest.mark.parametrize("name", ["rms_norm", "softmax", "cross_entropy", "gelu", "swiglu"])
def test_the_gate_passes_our_backward_and_fails_one_that_is_a_little_off(torch, kt, name):
    operator = getattr(torch.ops.kernelgate, name)

    def kernel_with(factor):
        def kernel(**given):
            tensors = [one for one in given.values() if one is None or torch.is_tensor(one)]
            attributes = {
                key: one for key, one in given.items() if isinstance(one, int | float | str)
            }
            main = next(key for key in ("x", "logits", "gate") if key in given)
            x = given[main].clone()
            if x.requires_grad:
                x.register_hook(lambda gradient: gradient * factor)
            names = [one.name for one in operator.default._schema.arguments][: len(tensors)]
            results = operator(x, *(given.get(one) for one in names[1:]), **attributes)
            return results[:2] if name == "rms_norm" and given.get("residual") is None else results

        return kernel

    options = {"framework": "torch", "dtype": "f32", "profile": "smoke", "backward": True}
    assert kernelgate.verify(kernel_with(1), op=name, **options)
    assert not kernelgate.verify(kernel_with(1.001), op=name, **options)
