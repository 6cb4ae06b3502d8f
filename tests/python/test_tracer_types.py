"""Every traced operator agrees with PyTorch, in every type that PyTorch has it for."""

import itertools
import warnings
import zlib

import kernelgate
import pytest

torch = pytest.importorskip("torch")
functional = torch.nn.functional
aten, prims = torch.ops.aten, torch.ops.prims

FLOATS = [torch.float32, torch.float64, torch.float16, torch.bfloat16]
INTEGERS = [torch.bool, torch.uint8, torch.int8, torch.int32, torch.int64]
FP8 = [torch.float8_e4m3fn, torch.float8_e5m2]
TYPES = FLOATS + INTEGERS
INDEX = torch.tensor([[2, 0, 1]] * 4)


def by_name(names):
    return {name: getattr(torch, name) for name in names.split()}


def with_options(names, *args, **options):
    def bind(function):
        return lambda *tensors: function(*tensors, *args, **options)

    return {f"{name}{args}{options}": bind(one) for name, one in by_name(names).items()}


def updated(x, write):
    x = x.clone()
    write(x)
    return x


REDUCTIONS = "sum prod mean var var_mean amax amin max min any all argmax argmin"
OF_ONE = {
    **by_name("exp expm1 log log1p sqrt rsqrt tanh sigmoid erf erfc sin cos tan asin acos atan"),
    **by_name("reciprocal exp2 log2 log10 sinh cosh asinh acosh atanh abs neg floor ceil trunc"),
    **by_name("round sign sgn relu logical_not bitwise_not isnan isinf t diagonal clone detach"),
    **by_name(f"zeros_like ones_like {REDUCTIONS}"),
    **with_options(f"{REDUCTIONS} cumsum cumprod cummax softmax unsqueeze", 1),
    **with_options("add sub rsub mul div floor_divide remainder fmod pow lt ge eq full_like", 3),
    **with_options("add mul div lt ge eq clamp_min clamp_max full_like", 0.1),
    **with_options("add sub mul lt eq ne full_like", -100),
    **with_options("mul gt eq", 300),
    **with_options("bitwise_left_shift bitwise_right_shift bitwise_and bitwise_xor", 3),
    **with_options("pow", -2),
    **with_options("floor_divide remainder", 0.1),
    **with_options("round", decimals=1),
    **with_options("clamp", -2, 3),
    "shifts": lambda x: ((x + 0) << 2, (x + 0) >> 1),
    "views": lambda x: x.permute(1, 0).transpose(0, 1).view(2, 1, 12).squeeze(1).expand(2, 2, 12),
    "parts": lambda x: (x[1:, ::2], x[1], x.unfold(1, 3, 2), x.flip(1), x.repeat(2, 1)),
    "roll": lambda x: (x.roll(2), x.roll(1, 0), x.roll((1, -2), (0, 1))),
    "pad": lambda x: functional.pad(x, (1, -1), value=1),
    "gather": lambda x: (x.gather(1, INDEX), x[:, INDEX[0]]),
    "scatter": lambda x: (x.scatter(1, INDEX, x), x.scatter_add(1, INDEX, x)),
    "put": lambda x: x.index_put((INDEX[0],), x[:3], accumulate=True),
    "fill": lambda x: (x.masked_fill(x > 0, 1), updated(x, lambda y: y[1].fill_(1))),
    "new": lambda x: (x.new_zeros(2), x.new_ones(2), x.new_full((2,), 1), x.new_tensor([1])),
    "arange": lambda x: torch.arange(1, 120, 7, dtype=x.dtype),
    "fold": lambda x: aten.unfold_backward(x.reshape(4, 2, 3), (4, 5), 1, 3, 2),
    # In 16 bits, PyTorch's has the fault that docs/findings.md shows.
    "log_softmax": lambda x: x.log_softmax(1) if x.itemsize != 2 else x,
    "safe_softmax": lambda x: aten._safe_softmax(x, 1),
    "softmax_gradient": lambda x: aten._softmax_backward_data(x, x.sigmoid(), 1, x.dtype),
    "products": lambda x: (x @ x.T, x[None] @ x.T[None]),
    "int_mm": lambda x: torch._int_mm(x, x.T),
}
OF_TWO = {
    **by_name("add sub rsub mul div floor_divide remainder fmod pow maximum minimum logaddexp"),
    **by_name("logaddexp2 lt le gt ge eq ne logical_and logical_or logical_xor"),
    **by_name("bitwise_and bitwise_or bitwise_xor clamp_min clamp_max"),
    **with_options("div", rounding_mode="floor"),
    **with_options("div", rounding_mode="trunc"),
    **with_options("add sub", alpha=3),
    "where": lambda a, b: torch.where(a > 0, a, b),
    "cat": lambda a, b: torch.cat([a, b.expand_as(a)]),
    "copy": lambda a, b: updated(a, lambda y: y.copy_(b.abs().clamp(max=100))),
}


def sample(dtype, name, shape=(4, 6)):
    """Never zero, so that it may divide. Some values of two samples are equal, or round alike."""
    generator = torch.Generator().manual_seed(zlib.crc32(name.encode()))
    if dtype == torch.bool:
        return torch.rand(shape, generator=generator) < 0.7
    if dtype.is_floating_point:
        pool = torch.tensor([0.1, 0.1, 0.3, 0.5, 0.7, 1, 1.3, 2.5, 3, -0.1, -0.6, -1.5, -2])
    else:
        ends = [] if dtype.itemsize > 1 else [torch.iinfo(dtype).max, -128]
        pool = torch.tensor([1, 1, 2, 3, 5, 7, -1, -2, -100, *ends])
    return pool[torch.randint(len(pool), shape, generator=generator)].to(dtype)


def disagreement(function, *tensors):
    """Empty if there is none, and None if PyTorch has no result or the limit says nothing."""
    try:
        with warnings.catch_warnings(action="ignore"):
            function(*tensors)
    except (RuntimeError, TypeError, ValueError):
        return None

    def formula(*inputs):
        return function(*inputs)

    try:
        with warnings.catch_warnings(action="ignore"):
            results = kernelgate.verify(formula, reference=formula, inputs=tensors, profile="smoke")
    except kernelgate.Error as error:
        return None if "exceeds most of its values" in str(error) else str(error)
    return {"pass": "", "unsupported": None}.get(results.cases[0].verdict, str(results))


def assert_agreement(function, samples):
    found = {
        str([(one.dtype, one.dim()) for one in tensors]): disagreement(function, *tensors)
        for tensors in samples
    }
    assert not {types: text for types, text in found.items() if text}
    assert "" in found.values()


def skip_if_pytorch_differs(name):
    """PyTorch 2.11 wraps a negative bound around a uint8, and rounds these twice in 16 bits."""
    names = ("clamp(-2, 3){}", "rsqrt", "add(){'alpha': 3}", "sub(){'alpha': 3}")
    if torch.__version__ < "2.12" and name in names:
        pytest.skip("this PyTorch's own kernel differs from its formula")


@pytest.mark.slow
@pytest.mark.parametrize("name", OF_ONE)
def test_an_operator_of_one_tensor(name):
    skip_if_pytorch_differs(name)
    assert_agreement(OF_ONE[name], [[sample(dtype, name)] for dtype in TYPES])


@pytest.mark.slow
@pytest.mark.parametrize("name", OF_TWO)
def test_an_operator_of_two_tensors_of_any_types(name):
    skip_if_pytorch_differs(name)
    pairs = list(itertools.product(TYPES, TYPES, [(4, 6), ()]))
    generator = torch.Generator().manual_seed(zlib.crc32(name.encode()))
    drawn = [pairs[index] for index in torch.randperm(len(pairs), generator=generator)[:12]]
    chosen = [(dtype, dtype, (4, 6)) for dtype in TYPES] + drawn
    assert_agreement(
        OF_TWO[name], [[sample(a, name), sample(b, name + "2", shape)] for a, b, shape in chosen]
    )


@pytest.mark.parametrize("target", TYPES + FP8)
def test_a_cast(target):
    def within_range(x):
        return x.abs() if x.is_floating_point() and target == torch.uint8 else x

    samples = [[within_range(sample(dtype, "cast"))] for dtype in TYPES]
    assert_agreement(lambda x: x.to(target), samples)


def test_a_cast_to_e4m3_that_overflows():
    x = torch.tensor([1, 2, 3, 448, 460, 465, 1e6, -500])
    assert disagreement(lambda x: x.to(torch.float8_e4m3fn), x) == ""


@pytest.mark.parametrize("level", ["standard", "strict"])
def test_a_scalar_is_rounded_to_the_type_of_the_tensor_that_it_is_compared_with(level):
    def equals(x, threshold):
        return x > threshold, x > 0.1

    inputs = [torch.tensor([0.1, 0.2, 0.1]).bfloat16(), torch.tensor(0.1)]
    kernelgate.assert_correct(equals, reference=equals, inputs=inputs, profile="smoke", level=level)


@pytest.mark.parametrize("out_dtype", [torch.float32, torch.bfloat16, torch.float8_e4m3fn])
def test_a_scaled_product_with_a_scale_for_its_result(out_dtype):
    def product(a, b):
        scales = [torch.tensor(one) for one in (0.5, 0.25)]
        return torch._scaled_mm(a, b.T, *scales, None, torch.tensor(4.0), out_dtype)

    a, b = (sample(torch.float32, name, (16, 16)).to(FP8[0]) for name in "ab")
    assert disagreement(product, a, b) == ""


@pytest.mark.parametrize(("level", "passes"), [("standard", True), ("strict", False)])
def test_a_scaled_product_may_reach_fp8_by_way_of_f16_only_at_standard(level, passes):
    def product(a, b):
        return torch._scaled_mm(a, b.T, torch.tensor(1.0), torch.tensor(1.0), out_dtype=FP8[0])

    def rounded_twice(a, b):
        return (a.float() @ b.float().T).half().to(FP8[0])

    # Each sum is just over 1.0625, which is halfway between two e4m3 numbers.
    a, b = torch.zeros(16, 16), torch.zeros(16, 16)
    a[:, :3], b[:, :3] = torch.tensor([1, 2**-4, 2**-6]), torch.tensor([1, 1, 2**-6])
    inputs = [a.to(FP8[0]), b.to(FP8[0])]
    results = kernelgate.verify(rounded_twice, reference=product, inputs=inputs, level=level)
    assert [case.verdict == "pass" for case in results.cases if "own_values" in case.id] == [passes]


@pytest.mark.parametrize("kind", ["LSTM", "GRU", "RNN"])
def test_a_recurrent_module(kind):
    torch.manual_seed(0)
    module = getattr(torch.nn, kind)(6, 5, bidirectional=True)
    assert disagreement(lambda x: module(x)[0], sample(torch.float32, kind, (2, 3, 6))) == ""


@pytest.mark.parametrize("sizes", [(2,), (1, 1), (None, 2), (3, 3), (1, 2, 4)])
def test_an_adaptive_average(sizes):
    pool = getattr(functional, f"adaptive_avg_pool{len(sizes)}d")
    x = sample(torch.float32, "pool", (3, 2, 4, 8)[-1 - len(sizes) :])
    assert disagreement(lambda x: pool(x, sizes), x) == ""


def test_a_chain_of_products_may_be_longer_than_pythons_stack():
    def decayed(x):
        for _ in range(1100):
            x = x * 0.9999
        return (x + 1) @ x.T

    assert disagreement(decayed, sample(torch.float32, "chain").abs()) == ""
