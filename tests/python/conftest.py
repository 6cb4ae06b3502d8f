import importlib.util
import subprocess
import sys

import pytest


def need(name):
    if importlib.util.find_spec(name) is None:
        pytest.skip(f"{name} is not installed")


@pytest.fixture(params=["numpy", "torch", "paddle"])
def framework(request):
    need(request.param)
    return request.param


@pytest.fixture
def torch():
    need("torch")
    return importlib.import_module("torch")


@pytest.fixture
def paddle():
    need("paddle")
    return importlib.import_module("paddle")


@pytest.fixture
def jax():
    need("jax")
    return importlib.import_module("jax")


@pytest.fixture
def triton(torch, monkeypatch):
    """The interpreter must be chosen before Triton is imported, so these tests start a process."""
    need("triton")
    monkeypatch.setenv("TRITON_INTERPRET", "1")


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run():
    """Runs a command, where `python` is this one."""

    def run(program, *words, timeout=300):
        line = [sys.executable if program == "python" else program, *words]
        return subprocess.run(line, capture_output=True, text=True, timeout=timeout)

    return run
