import kernelgate
import pytest
from kernelgate import Error


def test_a_built_in_operator_in_every_type_that_jax_has(jax):
    def column_sum(x):
        assert isinstance(x, jax.Array)
        return x.astype("float32").sum(0).astype(x.dtype)

    options = {"framework": "jax", "shape": (5, 40)}
    results = kernelgate.verify(jax.jit(column_sum), "column_sum", **options)
    passed = {case.dtype for case in results.cases if case.verdict == "pass"}
    # XLA flushes subnormals on a CPU.
    assert all("/subnormal" in case.id for case in results.failures)
    assert passed == {"f32", "f16", "bf16"}
    assert not kernelgate.verify(
        lambda x: column_sum(x[1:]), "column_sum", profile="smoke", **options
    )
    with pytest.raises(Error, match="JAX has f64 only with jax_enable_x64"):
        kernelgate.verify(column_sum, "column_sum", dtype="f64", **options)


@pytest.mark.parametrize("is_sound", [True, False])
def test_gradients_are_taken_with_vjp(jax, torch, is_sound):
    def gate(x, y):
        sigmoid = jax.nn.sigmoid(x)
        return x * (sigmoid if is_sound else jax.lax.stop_gradient(sigmoid)) * y

    results = kernelgate.verify(
        gate,
        reference=lambda x, y: x * torch.sigmoid(x) * y,
        inputs=["N", "N"],
        backward=True,
        framework="jax",
        dtype="f32",
        profile="smoke",
    )
    assert [case.message.partition("[")[0] for case in results.failures] == (
        [] if is_sound else ["dx"]
    )
