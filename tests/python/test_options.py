"""Every way to give an option follows from the engine's table."""

import inspect
from pathlib import Path

import kernelgate
import pytest
from kernelgate import _core
from kernelgate._core import Command

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("words", "command", "prefix"),
    [
        (["kernelgate.audit"], Command.audit, "--"),
        (["kernelgate.kernelbench"], Command.problem, "--"),
        (["pytest"], Command.pytest, "--kernelgate-"),
    ],
)
def test_a_commands_help_shows_its_rows(run, words, command, prefix):
    shown = run("python", "-m", *words, "--help").stdout
    assert _core.options_of(command)
    for spec in _core.options_of(command):
        assert spec.flag.replace("--", prefix, 1) in shown


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--in-process"], "unrecognized arguments"),
        (["--jobs", "2"], "unrecognized arguments"),
        (["--budget", "0"], "--budget takes a number of seconds"),
    ],
)
def test_an_audit_refuses_what_it_cannot_do(run, flags, message):
    done = run("python", "-m", "kernelgate.audit", "torch", *flags)
    assert done.returncode == 2
    assert message in done.stderr


def test_pytest_refuses_a_bad_value_before_any_test(run):
    done = run("python", "-m", "pytest", "--kernelgate-profile=vast")
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert "unknown profile 'vast'" in done.stderr


def test_pytest_loads_no_kernelgate_unless_asked(run):
    test = "import sys\ndef test():\n    assert 'kernelgate' not in sys.modules\n"
    Path("test_mine.py").write_text(test)
    assert run("python", "-m", "pytest").returncode == 0


def test_a_function_takes_only_its_own_rows():
    with pytest.raises(TypeError, match=r"unknown option 'budget'; choose from .*threads"):
        kernelgate.bench(abs, "scale", budget=1)


def test_a_replay_repeats_only_the_keywords_that_a_case_depends_on():
    options = {"case": "column_sum/f32/2x2/normal", "seed": 3, "budget": 60, "timeout": 30}
    results = kernelgate.verify(
        lambda x: x[0], "column_sum", framework="numpy", isolate=True, **options
    )
    assert results.cases[0].replay == (
        "kernelgate.verify(function, op='column_sum', case='column_sum/f32/2x2/normal',"
        " level='standard', seed=3, framework='numpy', isolate=True, timeout=30)"
    )


def test_the_stub_has_the_parameters_of_each_function():
    stub = Path(inspect.getfile(kernelgate.verify)).with_suffix(".pyi").read_text()
    for function in (
        kernelgate.verify,
        kernelgate.assert_correct,
        kernelgate.bench,
        kernelgate.compare,
    ):
        line = next(line for line in stub.splitlines() if f"def {function.__name__}(" in line)
        assert all(f"{name}: " in line for name in inspect.signature(function).parameters)


@pytest.mark.slow
def test_the_installed_stubs_pass_the_examples_and_refuse_a_bad_keyword(run):
    pytest.importorskip("mypy")
    Path("mine.py").write_text(
        "import kernelgate\n"
        "kernelgate.verify(abs, 'scale', budget=1, shape=[(2, 3)], case='a', layouts=False)\n"
        "kernelgate.verify(abs, 'scale', budget='1')\n"
        "kernelgate.bench(abs, 'scale', budget=1)\n"
        "kernelgate.compare(abs, abs, 'scale', profile='vast')\n"
    )
    settings = ["--config-file", ROOT / "pyproject.toml"]
    shown = run("python", "-m", "mypy", *settings, "mine.py", ROOT / "examples").stdout
    errors = [line.partition(": error")[0] for line in shown.splitlines() if ": error" in line]
    assert errors == ["mine.py:3", "mine.py:4", "mine.py:5"], shown
