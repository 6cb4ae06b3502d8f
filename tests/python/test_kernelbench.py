"""The problems here have the benchmark's form, and are not its own."""

import shlex
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

PROBLEM = """
import torch
import torch.nn as nn

class Model(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.first = nn.Linear(features, features)
        self.second = nn.Linear(features, 3)

    def forward(self, x, gain):
        return self.second(self.first(torch.relu(x))) * gain

rows, features = 2 ** 20, 1024 * 4

def get_inputs():
    return [torch.triu(torch.rand(rows, features)), 1.5]

def get_init_inputs():
    return [features]
"""
SOLUTION = """
features = 4096

class ModelNew(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.second = nn.Linear(width, 3)
        self.first = nn.Linear(width, width)

    def forward(self, x, gain):
        x = torch.triu(x.view(-1, features))
        return self.second(self.first(x.clamp(min=0))) * gain
"""


@pytest.fixture
def judge(run, torch):
    def judge(solution, *flags, problem=PROBLEM):
        Path("1_Layers.py").write_text(problem)
        Path("solution.py").write_text(solution)
        words = ["1_Layers.py", "solution.py", "--elements=20000", *flags]
        return run("python", "-m", "kernelgate.kernelbench", *words)

    return judge


def test_a_sound_solution_passes_with_the_same_weights_at_smaller_sizes(judge):
    done = judge(SOLUTION)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Shrunk to fit: features from 4096 to " in done.stdout


def test_the_identity_is_no_relu_and_the_replay_shows_it(judge, run):
    done = judge(SOLUTION.replace(".clamp(min=0)", ""), "--profile=smoke")
    assert done.returncode == 1, done.stdout + done.stderr
    replay = next(line for line in done.stdout.splitlines() if "replay: " in line)
    assert run(*shlex.split(replay.partition("replay: ")[2])).returncode == 1


NORM = """
import torch

class Model(torch.nn.LayerNorm):
    pass

get_init_inputs = lambda: [24]
get_inputs = lambda: [torch.rand(5, 24)]
"""
OWN_NORM = """
class ModelNew(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.register_buffer("scratch", torch.zeros(width))
        self.beta = torch.nn.Parameter(torch.zeros(1, width))
        self.gamma = torch.nn.Parameter(torch.ones(1, width))

    def forward(self, x):
        return torch.layer_norm(x, [24]) * self.gamma + self.beta
"""


@pytest.mark.parametrize(
    ("old", "new", "status", "note"),
    [
        ("", "", 0, ""),
        (" * self.gamma", "", 1, ""),
        ("ones(1,", "rand(1,", 1, "no weight of ModelNew has the name or the values of weight"),
    ],
)
def test_a_new_norms_weights_have_an_effect_under_any_name(judge, old, new, status, note):
    done = judge(OWN_NORM.replace(old, new), "--profile=smoke", problem=NORM)
    assert (done.returncode, note in done.stdout) == (status, True), done.stdout + done.stderr


@pytest.mark.parametrize(
    ("solution", "message"),
    [("def (", "cannot read solution.py"), ("x = 1", "solution.py has no ModelNew")],
)
def test_a_solution_that_does_not_load_is_bad_input(judge, solution, message):
    done = judge(solution)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
