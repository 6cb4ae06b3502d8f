import json
import shlex
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

# The twelve hand-derived operators. Neither framework's CPU build has the fused layer.
PLAIN = {
    *("scale", "check_finite_and_unscale", "update_loss_scaling", "clip_by_norm", "lamb"),
    *("dropout", "dropout_grad", "layer_norm", "layer_norm_grad", "column_sum"),
}


@pytest.fixture
def audit(run):
    def audit(*words):
        done = run("python", "-m", "kernelgate.audit", *words, "--json", "audit.json")
        assert done.returncode in (0, 1), done.stderr
        return json.loads(Path("audit.json").read_text())["accuracy"]

    return audit


def test_paddle_agrees_with_every_contract_on_ordinary_data(paddle, audit):
    cases = audit("paddle", "--profile", "smoke", "--dtype", "f32", "--shape", "33x67")
    assert {case["op"] for case in cases if case["verdict"] == "pass"} >= PLAIN


def test_torch_agrees_on_ordinary_data_in_all_that_it_has(torch, audit):
    cases = audit("torch", "--profile", "smoke", "--dtype", "f32", "--shape", "33x67")
    passed = {case["op"] for case in cases if case["verdict"] == "pass"}
    assert passed >= PLAIN - {"lamb"}


def test_torchs_verdict_on_the_bias_gradient_is_that_of_torch_alone(torch, audit, run):
    layer = torch.nn.LayerNorm(8, dtype=torch.bfloat16)
    layer(torch.randn(16384, 8).bfloat16()).backward(torch.full((16384, 8), 0.5).bfloat16())
    is_right = layer.bias.grad[0] == 8192

    (case,) = audit("torch", "--case", "layer_norm_grad/bf16/16384x8/normal/no_dx/no_dscale")
    assert case["verdict"] == ("pass" if is_right else "fail")
    assert run(*shlex.split(case["replay"])).returncode == (0 if is_right else 1)


def test_a_missing_framework_names_the_extra(run):
    hide = """
import runpy, sys
sys.modules["torch"] = None
runpy.run_module("kernelgate.audit", run_name="__main__")
"""
    done = run("python", "-c", hide, "torch")
    assert done.returncode == 2
    assert "extra [torch]" in done.stderr
    define = "import kernelgate; kernelgate.define(abs, inputs=['N'])"
    done = run("python", "-c", f"import sys; sys.modules['torch'] = None; {define}")
    assert "extra [torch]" in done.stderr


def test_the_layers_audit_finds_the_log_softmax_fault_where_torch_has_it(torch, audit):
    is_right = torch.tensor([0.0, -6.0]).bfloat16().log_softmax(-1)[0] != 0
    cases = audit("torch-layers", "--profile", "smoke")
    failed = {(case["op"], case["dtype"]) for case in cases if case["verdict"] == "fail"}
    assert (("log_softmax", "bf16") not in failed) == is_right
    assert {case["verdict"] for case in cases if case["dtype"] == "f32"} == {"pass"}


def test_flash_attentions_two_roundings_of_its_output_are_no_failure(torch, audit):
    (case,) = audit("torch-layers", "--case", "attention/bf16/4099x4x5/spike_edge/data_in_dout0")
    assert case["verdict"] == "pass"
