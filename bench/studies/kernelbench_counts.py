"""Counts the verdicts on a level of KernelBench: the gate's, and those of the benchmark's check.

Usage: python bench/studies/kernelbench_counts.py KernelBench/level1/*.py
"""

import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import torch
from kernelgate import _core
from kernelgate._run.engine import run
from kernelgate._run.options import make_options
from kernelgate.kernelbench.__main__ import ELEMENTS
from kernelgate.kernelbench._problem import Task
from kernelgate.kernelbench._shrinking import shrunk_sizes
from kernelgate.kernelbench._source import Source

SOLUTION = """
class ModelNew(Model):
    def forward(self, *inputs):
        right = super().forward(*inputs)
        return {}
"""
RESULTS = {
    "own model": "right",
    "zeros": "torch.zeros_like(right)",
    "cached": "vars(self).setdefault('first', right).clone()",
    "1% off": "right * 1.01 if right.is_floating_point() else (right * 1.01).round().long()",
}
# A fault gets only the first cases of the sweep, which can only lower the count of those caught.
SECONDS_FOR_A_FAULT = 1


def passes_the_benchmark(task: Task) -> bool:
    """Its rule for f32, at the shrunk sizes: five draws of the inputs, within 1e-4."""
    problem = task.load_problem()
    reference, solution = task.load_reference(problem), task.load_model(problem)
    for seed in range(5):
        torch.manual_seed(seed)
        inputs = problem["get_inputs"]()
        if not torch.allclose(reference(*inputs), solution(*inputs), rtol=1e-4, atol=1e-4):
            return False
    return True


def passes_the_first_cases(task: Task) -> bool:
    op = task.define()
    options = make_options(
        _core.Command.verify, op=op.name, dtype="f32", budget=SECONDS_FOR_A_FAULT
    )
    functions = task.functions(op, task.load_solution())
    return run(_core.Task.verify, options, functions, str, layouts=False).passed


def status_of_the_command(task: Task, folder: str) -> int:
    words = [task.problem_path, task.solution_path, "--device=cpu", f"--failures={folder}"]
    command = [sys.executable, "-m", "kernelgate.kernelbench", *words]
    return subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode


def main() -> None:
    passes: Counter[tuple[str, str]] = Counter()
    times = []
    with tempfile.TemporaryDirectory() as folder:
        solution = Path(folder, "solution.py")
        for path in sys.argv[1:]:
            task = Task(path, str(solution), shrunk_sizes(Source(path), ELEMENTS))
            solution.write_text(SOLUTION.format(RESULTS["own model"]))
            start = time.monotonic()
            status = status_of_the_command(task, folder)
            seconds = time.monotonic() - start
            if status not in (0, 1):
                print(f"{Path(path).stem}: not judged", flush=True)
                continue
            times.append(seconds)
            passed = []
            for name, result in RESULTS.items():
                solution.write_text(SOLUTION.format(result))
                if status == 0 if name == "own model" else passes_the_first_cases(task):
                    passed.append(("kernelgate", name))
                if passes_the_benchmark(task):
                    passed.append(("KernelBench", name))
            passes.update(passed)
            print(f"{Path(path).stem}: {seconds:.0f} s; passed: {passed}", flush=True)

    print(f"\n{len(times)} of {len(sys.argv) - 1} judged, in at most {max(times):.0f} s. Passes:")
    for name in RESULTS:
        print(name, {check: passes[check, name] for check in ("kernelgate", "KernelBench")})


if __name__ == "__main__":
    main()
