"""Autograd functions, operators and modules are checked as they stand."""

import kernelgate
import pytest
from kernelgate import Error

torch = pytest.importorskip("torch")
F = torch.nn.functional
SMALL = {"dtype": "f32", "shape": (7, 40)}


def rms_norm(x, weight, eps=1e-6):
    wide = x.float()
    return (wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + eps)).to(x.dtype) * weight


def layer_norm_function(loses=None):
    """It saves the reciprocal root, and has Liger's names."""

    class LayerNorm(torch.autograd.Function):
        @staticmethod
        def forward(ctx, X, W, B, eps):
            centred = X.double() - X.double().mean(-1, keepdim=True)
            rstd = torch.rsqrt(centred.square().mean(-1, keepdim=True) + eps)
            h = centred * rstd
            ctx.save_for_backward(h, W, B, rstd)
            ctx.dtype = X.dtype
            y = h if W is None else h * W
            return (y if B is None else y + B).to(X.dtype)

        @staticmethod
        def backward(ctx, dY):
            h, W, B, rstd = ctx.saved_tensors
            dY = dY.double()
            q = dY if W is None else dY * W
            mean = 0 if loses == "mean" else q.mean(-1, keepdim=True)
            dX = rstd * (q - mean - h * (q * h).mean(-1, keepdim=True))
            rows = slice(1 if loses == "row" else 0, None)
            dW = None if W is None else (dY * h)[rows].sum(0).to(W.dtype)
            return dX.to(ctx.dtype), dW, None if B is None else dY.sum(0).to(B.dtype), None

    return LayerNorm


def wrong_outputs(results):
    return {case.message.partition("[")[0].rpartition("\n")[2] for case in results.failures}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*cases did not run")
def test_an_exact_autograd_function_passes_a_built_in_operator_both_ways():
    results = kernelgate.verify(
        layer_norm_function().apply, "layer_norm", backward=True, dtype="bf16"
    )
    assert results, results
    passed = {case.op for case in results.cases if case.verdict == "pass"}
    assert passed == {"layer_norm", "layer_norm_backward"}


@pytest.mark.parametrize(("loses", "output"), [("mean", "dx"), ("row", "dscale")])
def test_a_lost_gradient_term_fails_with_a_replay(loses, output):
    LayerNorm = layer_norm_function(loses)
    results = kernelgate.verify(LayerNorm.apply, "layer_norm", backward=True, **SMALL)
    assert wrong_outputs(results) == {output}
    first = results.failures[0]
    assert eval(first.replay, {"kernelgate": kernelgate, "LayerNorm": LayerNorm}).cases == (first,)


@pytest.mark.parametrize(
    ("op", "function"),
    [
        (
            "scale",
            lambda x, scale, bias, bias_after_scale: (
                x * scale + bias if bias_after_scale else (x + bias) * scale
            ),
        ),
        ("column_sum", lambda x: x.sum(0)),
        (
            "clip_by_norm",
            lambda x, max_norm: (
                x * (max_norm / x.double().norm().clamp(min=max_norm)).clamp(max=1)
            ).to(x.dtype),
        ),
    ],
)
def test_the_other_operators_gradients_are_checked(op, function):
    def halves_the_gradient(**arguments):
        x = arguments["x"]
        if x.requires_grad:
            x.register_hook(lambda gradient: gradient / 2)
        return function(**arguments)

    options = SMALL | {"backward": True, "framework": "torch", "profile": "smoke"}
    assert kernelgate.verify(function, op, **options)
    assert wrong_outputs(kernelgate.verify(halves_the_gradient, op, **options)) == {"dx"}


@pytest.mark.parametrize("keeps_its_mask", [True, False])
def test_dropouts_gradient_must_use_the_forward_mask(keeps_its_mask):
    class Dropout(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, p, seed, offset):
            ctx.keys = {"p": p, "seed": seed, "offset": offset if keeps_its_mask else offset ^ 1}
            return kernelgate.ops.dropout(x.contiguous(), p=p, seed=seed, offset=offset)

        @staticmethod
        def backward(ctx, dy, _):
            return kernelgate.ops.dropout(dy.contiguous(), **ctx.keys)[0], None, None, None

    results = kernelgate.verify(Dropout.apply, "dropout", backward=True, profile="smoke", **SMALL)
    assert {case.backend for case in results.failures} == (
        set() if keeps_its_mask else {"Dropout_backward"}
    )
    assert {case.backend for case in results.cases} == {"Dropout", "Dropout_backward"}


def test_an_operator_without_a_backward_pass_is_refused():
    with pytest.raises(Error, match=r"backward is for .*layer_norm.*, and not for lamb"):
        kernelgate.verify(kernelgate.ops.lamb, "lamb", framework="torch", backward=True)


def test_a_reciprocal_root_in_place_of_the_variance_can_be_left_unchecked():
    native = torch.ops.aten.native_layer_norm
    options = {"dtype": "f32", "shape": (3, 4, 10), "profile": "smoke"}
    assert wrong_outputs(kernelgate.verify(native, "layer_norm", **options)) == {"variance"}
    results = kernelgate.verify(native, "layer_norm", unchecked="variance", **options)
    assert results
    assert {case.unchecked for case in results.cases} == {("variance",)}
    for output, message in [("y", "y cannot be left unchecked"), ("rstd", "no output 'rstd'")]:
        with pytest.raises(Error, match=message):
            kernelgate.verify(native, "layer_norm", unchecked=output, **options)


def test_pytorchs_own_names_and_rows_of_several_axes():
    case = "layer_norm/f32/3x4x5/normal/begin_norm_axis=-2/epsilon=0.5"
    assert kernelgate.verify(F.layer_norm, "layer_norm", case=case)


@torch.library.custom_op("kernelgate_test::rms_norm", mutates_args=())
def custom_rms_norm(x: torch.Tensor, weight: torch.Tensor, epsilon: float) -> torch.Tensor:
    return rms_norm(x, weight, epsilon)


@pytest.mark.parametrize("operator", [custom_rms_norm, torch.ops.kernelgate_test.rms_norm])
def test_a_custom_operator_gets_an_attribute_under_its_own_name(operator):
    options = {"inputs": ["M N", "N"], "attributes": {"eps": [1e-6, 0.5]}, "profile": "smoke"}
    assert kernelgate.verify(operator, reference=rms_norm, **options)


@pytest.mark.filterwarnings("ignore:.*cases did not run")
def test_a_module_is_checked_at_its_own_width_and_epsilon():
    results = kernelgate.verify(
        torch.nn.LayerNorm(24, eps=0.25), "layer_norm", dtype="f32", backward=True, profile="smoke"
    )
    assert results
    assert {case.shape[-1] for case in results.cases} == {24}
    assert all("epsilon=0.25" in case.id for case in results.cases)


class Norm(torch.nn.Module):
    def __init__(self, is_frozen=False):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(24))
        self.eps = 1e-6
        self.is_frozen = is_frozen

    def forward(self, x):
        return rms_norm(x, self.weight.detach() if self.is_frozen else self.weight, self.eps)


@pytest.mark.parametrize(
    "options",
    [{"reference": rms_norm, "inputs": ["M N", "N"]}, {"reference": Norm(), "inputs": ["M 24"]}],
)
def test_the_gradient_of_a_modules_weight_is_checked(options):
    options = options | {"backward": True, "profile": "smoke"}
    assert kernelgate.verify(Norm(), **options)
    assert wrong_outputs(kernelgate.verify(Norm(is_frozen=True), **options)) == {"dweight"}


class Unweighted(Norm):
    def forward(self, x):
        return rms_norm(x, torch.ones_like(self.weight), self.eps)


def test_a_module_that_ignores_a_new_norms_weight_fails():
    options = {"reference": Norm(), "inputs": ["M 24"], "profile": "smoke"}
    assert kernelgate.verify(Norm(), **options)
    assert not kernelgate.verify(Unweighted(), **options)
    assert "wrong outputs: dweight, dx, out0" in str(
        kernelgate.verify(Unweighted(), backward=True, **options)
    )


def spill(x):
    y = torch.empty_like(x)
    y.copy_(-x)
    torch.as_strided(y, [y.numel() + 1], [1])[-1] = 0
    return y


custom_spill = torch.library.custom_op(
    "kernelgate_test::spill", spill, mutates_args=(), schema="(Tensor x) -> Tensor"
)


@pytest.mark.parametrize("function", [spill, custom_spill])
def test_a_store_past_a_tensor_that_the_wrapper_allocated_fails(function):
    results = kernelgate.verify(function, reference=torch.neg, inputs=["N"], profile="smoke")
    assert {case.verdict for case in results.cases} == {"fail"}
    assert "past the end of the tensor from empty_like at test_torch_callables.py" in str(results)


def test_an_empty_tensor_does_not_hold_an_earlier_result():
    def forgets(x):
        torch.neg(x, out=torch.empty_like(x))
        return torch.empty_like(x)

    results = kernelgate.verify(forgets, reference=torch.neg, inputs=["N"], profile="smoke")
    assert all("nan" in case.message for case in results.cases)


def test_a_guarded_tensor_may_still_be_resized():
    def grows(x):
        return x.new_empty(1).resize_(x.shape).copy_(-x)

    results = kernelgate.verify(grows, reference=torch.neg, inputs=["N"], profile="smoke")
    assert results
    # It has grown over its guard.
    assert "the bounds of the outputs" in str(results)
