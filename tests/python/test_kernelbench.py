"""The problems here have the benchmark's form, and are not its own."""

import shlex
from pathlib import Path

import kernelgate
import pytest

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


@pytest.mark.slow
def test_a_sound_solution_passes_with_the_same_weights_at_smaller_sizes(judge):
    done = judge(SOLUTION)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Shrunk to fit: features from 4096 to " in done.stdout


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize(
    ("solution", "message"),
    [("def (", "cannot read solution.py"), ("x = 1", "solution.py has no ModelNew")],
)
def test_a_solution_that_does_not_load_is_bad_input(judge, solution, message):
    done = judge(solution)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


NETWORK = """
import torch
from torch import nn

class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential({layers})
        self.memory = torch.ones(4, 8)

    def forward(self, x):
        {forward}

{sizes}

def get_inputs():
    return [torch.rand({shape})]

def get_init_inputs():
    return []
"""


def network(layers="nn.Linear(8, 8)", forward="return self.layers(x)", sizes="", shape="4, 8"):
    return NETWORK.format(layers=layers, forward=forward, sizes=sizes, shape=shape)


@pytest.fixture
def task_of(torch):
    from kernelgate.kernelbench._problem import Task
    from kernelgate.kernelbench._shrinking import shrunk_sizes
    from kernelgate.kernelbench._source import Source

    def task_of(problem, solution="ModelNew = Model", elements=20000):
        Path("problem.py").write_text(problem)
        Path("solution.py").write_text(solution.replace("class Model(", "class ModelNew("))
        return Task("problem.py", "solution.py", shrunk_sizes(Source("problem.py"), elements))

    return task_of


def passes(task):
    return kernelgate.verify(task.load_solution(), op=task.define(), profile="smoke").passed


@pytest.mark.parametrize(
    ("forward", "wrong", "note"),
    [
        ("return nn.Dropout(0.5)(self.layers(x))", "return self.layers(x) * 2", "dropout"),
        ("return self.layers(x) + torch.randn(4, 8)", "return self.layers(x)", "random tensors"),
        (
            "self.memory = self.memory.add_(x) * 2; return self.layers(self.memory)",
            "return self.layers(x * 2)",
            "state",
        ),
    ],
)
def test_a_model_that_would_not_repeat_is_judged_with_a_note(task_of, forward, wrong, note):
    task = task_of(network(forward=forward))
    assert passes(task)
    assert [note in text for text in task.reference.notes()] == [True]
    assert not passes(task_of(network(forward=forward), network(forward=wrong)))


def test_a_solutions_dropout_stays_if_the_problem_has_none(task_of):
    assert not passes(task_of(network(), network("nn.Linear(8, 8), nn.Dropout(0.5)")))


def test_an_optional_parameter_of_forward_may_be_given(task_of):
    problem = network(forward="return self.layers(x) * gain").replace("f, x)", "f, x, gain=1)")
    assert passes(task_of(problem.replace("(4, 8)]", "(4, 8), 3]")))


def test_an_image_shrinks_until_a_batch_norm_would_have_too_few_values(task_of):
    layers = "nn.Conv2d(3, 300, 16, 16), nn.BatchNorm2d(300)"
    task = task_of(network(layers, sizes="batch_size = 10", shape="batch_size, 3, 256, 256"))
    assert task.reference.draws[0].shape == (2, 3, 32, 32)


def test_groups_shrink_with_their_features(task_of):
    layers = "nn.Linear(features, features), nn.GroupNorm(groups, features)"
    task = task_of(network(layers, sizes="features, groups = 4096, 256", shape="4, features"))
    assert 8 * task.sizes[256] <= task.sizes[4096] <= 128


def test_a_long_sequence_shrinks(task_of):
    problem = network("nn.GRU(8, 8)", "return self.layers(x)[0]", "steps = 4096", "steps, 2, 8")
    assert task_of(problem, elements=100_000).sizes[4096] <= 32
