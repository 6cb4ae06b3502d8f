"""What is judged of a function under torch.compile is its compiled code."""

import inspect
import time

import kernelgate
import pytest

torch = pytest.importorskip("torch")


def double(x):
    return x * 2


def miscompiles_bf16(graph, inputs):
    is_bf16 = any(getattr(one, "dtype", None) == torch.bfloat16 for one in inputs)
    return lambda *arguments: [one + is_bf16 for one in graph(*arguments)]


def test_no_case_falls_back_to_eager_even_after_the_limit_was_reached():
    compiled = torch.compile(lambda x: x * 2, backend=miscompiles_bf16, dynamic=False)
    for size in range(2, 12):
        compiled(torch.ones(size))
    shapes = [(size,) for size in range(2, 14)]
    results = kernelgate.verify(
        compiled, reference=double, inputs=["N"], shape=shapes, profile="smoke"
    )
    assert {(case.dtype, case.verdict) for case in results.cases} == {
        ("f32", "pass"),
        ("f16", "pass"),
        ("bf16", "fail"),
    }
    assert torch._dynamo.config.recompile_limit == 8
    assert compiled(torch.zeros(1, dtype=torch.bfloat16)).item() == 1


def test_cases_that_need_another_compilation_are_left_out_once_time_is_short():
    def slowly(graph, _):
        time.sleep(0.3)
        return graph

    compiled = torch.compile(lambda x: x * 2, backend=slowly, dynamic=False)
    results = kernelgate.verify(compiled, reference=double, inputs=["M N"], dtype="f32", budget=2)
    assert results.verdict == "passed in part"
    assert "no room for another compilation" in str(results)


@pytest.mark.skipif(
    "recompile_limit" not in inspect.signature(torch.compile).parameters,
    reason="this PyTorch has no limit for one function",
)
def test_a_functions_own_limit_leaves_cases_out():
    compiled = torch.compile(lambda x: x * 2, backend="eager", dynamic=False, recompile_limit=1)
    options = {"dtype": "f32", "shape": [(2,), (3,)], "profile": "smoke"}
    results = kernelgate.verify(compiled, reference=double, inputs=["N"], budget=60, **options)
    assert [case.verdict for case in results.cases] == ["pass", "unavailable"]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_inductors_code_passes_forwards_and_backwards():
    def swish(x):
        return x * torch.sigmoid(x)

    options = {"inputs": ["N"], "backward": True, "dtype": "bf16", "profile": "smoke"}
    before = torch._dynamo.utils.counters["stats"]["unique_graphs"]
    assert kernelgate.verify(torch.compile(swish), reference=swish, **options)
    assert torch._dynamo.utils.counters["stats"]["unique_graphs"] > before


def test_each_type_is_compiled_however_slowly():
    def slowly(graph, inputs):
        time.sleep(0.2)
        return miscompiles_bf16(graph, inputs)

    compiled = torch.compile(double, backend=slowly)
    results = kernelgate.verify(compiled, reference=double, inputs=["N"], budget=0.1)
    assert {case.dtype for case in results.failures} == {"bf16"}
    assert "replay: kernelgate.verify(torch.compile(double), reference=double" in str(results)
