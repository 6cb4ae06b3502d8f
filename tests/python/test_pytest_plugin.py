import json
from pathlib import Path

import pytest

TESTS = """
import kernelgate, numpy as np, pytest

@pytest.mark.parametrize("first_row", [0, 1])
def test_sum(first_row):
    kernel = lambda x: x[first_row:].astype(np.float64).sum(0).astype(x.dtype)
    kernelgate.assert_correct(kernel, "column_sum", framework="numpy", dtype="f32")
"""


@pytest.fixture
def gate(run):
    Path("test_mine.py").write_text(TESTS)
    flags = ["--kernelgate-profile=smoke", "--kernelgate-seed=7"]
    return lambda *more: run("python", "-m", "pytest", *flags, *more)


@pytest.mark.parametrize("workers", ["0", "2"])
def test_one_report_has_the_results_of_all_tests(gate, workers):
    done = gate("--kernelgate-report=out", "-n", workers)
    assert "1 failed, 1 passed" in done.stdout
    assert f"The report is {Path('out/index.html').resolve()}" in done.stdout
    report = json.loads(Path("out/report.json").read_text())
    backends = {one["backend"][:-7] for one in report["accuracy"]}
    assert backends == {"function-test_sum_0", "function-test_sum_1"}
    origins = [report, *report["other_origins"]]
    assert {(one["seed"], one["profile"]) for one in origins} == {(7, "smoke")}


def test_a_baseline_excuses_only_the_test_that_failed(gate):
    gate("--kernelgate-report=out")
    assert gate("--kernelgate-baseline=out/report.json").returncode == 0
    Path("test_mine.py").write_text(TESTS.replace("x[first_row:]", "x[1:]"))
    assert "1 failed, 1 passed" in gate("--kernelgate-baseline=out/report.json").stdout
    assert "no file" in gate("--kernelgate-baseline=missing.json").stderr


@pytest.mark.parametrize(
    "body",
    [
        "import os; os.abort()",
        "kernelgate.verify(lambda x: x, 'no_such_operator', framework='numpy')",
    ],
)
def test_a_report_that_lacks_a_tests_results_is_no_pass(gate, body):
    passing = TESTS.replace("[0, 1]", "[0]")
    Path("test_mine.py").write_text(f"{passing}\ndef test_other():\n    {body}\n")
    gate("--kernelgate-report=out", "-n", "1")
    assert "kernelgate: Incomplete" in Path("out/summary.md").read_text()


def test_an_earlier_report_does_not_outlive_a_run_that_dies(gate):
    Path("test_mine.py").write_text(TESTS.replace("[0, 1]", "[0]"))
    gate("--kernelgate-report=out")
    assert "kernelgate: Passed" in Path("out/summary.md").read_text()
    Path("test_mine.py").write_text("def test_dies():\n    import os; os._exit(0)\n")
    gate("--kernelgate-report=out")
    assert "kernelgate: Incomplete" in Path("out/summary.md").read_text()
