"""Counts the verdicts on a level of KernelBench: the gate's, and those of the benchmark's check.

Usage: python bench/studies/kernelbench_counts.py [--first-cases] KernelBench/level2/*.py

A problem is judged if its own model passes, and both zeros and a result that is 5% off fail.
PyTorch is imported once. Each problem runs in a fork, so that none can take the others with it.
"""

import argparse
import dataclasses
import multiprocessing
import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import torch
from kernelgate import Definition, Results, _core
from kernelgate._call.defined_kernel import DefinedKernel
from kernelgate._define.interface import Interface
from kernelgate._run.engine import Functions, run
from kernelgate._run.options import make_options
from kernelgate.kernelbench.__main__ import ELEMENTS
from kernelgate.kernelbench._problem import Task
from kernelgate.kernelbench._shrinking import shrunk_sizes
from kernelgate.kernelbench._source import Source

OWN = "own model"
MUST_FAIL = ("zeros", "5% off")
# A fault gets only the first cases of the sweep, which can only lower the count of those caught.
SECONDS_FOR_A_FAULT = 1

Function = Callable[..., Any]


@dataclass
class Outcome:
    # Why the problem is not judged; empty if it is.
    cause: str = ""
    # The solutions that each check passes.
    gate: list[str] = field(default_factory=list)
    benchmark: list[str] = field(default_factory=list)
    # That of the most sensitive case that the problem's own model passed.
    sensitivity: float = 1


def solutions_from(right: Function) -> dict[str, Function]:
    first: list[Any] = []

    def cached(*inputs: Any) -> Any:
        if not first:
            first.append(right(*inputs))
        return first[0].clone()

    def scaled(factor: float) -> Function:
        def solution(*inputs: Any) -> Any:
            result = right(*inputs)
            wrong = result * factor
            return wrong if result.is_floating_point() else wrong.round().to(result.dtype)

        return solution

    return {
        OWN: right,
        "zeros": lambda *inputs: torch.zeros_like(right(*inputs)),
        "cached": cached,
        "1% off": scaled(1.01),
        "5% off": scaled(1.05),
    }


def passing_the_benchmark(task: Task) -> list[str]:
    """Its rule for f32, at the shrunk sizes: five draws of the inputs, within 1e-4."""
    problem = task.load_problem()
    reference, model = task.load_reference(problem, task.reference.seed), task.load_model(problem)
    passing = solutions_from(model)
    for seed in range(5):
        torch.manual_seed(seed)
        inputs = problem["get_inputs"]()
        expected = reference(*inputs)
        passing = {
            name: solution
            for name, solution in passing.items()
            if torch.allclose(expected, solution(*inputs), rtol=1e-4, atol=1e-4)
        }
    return list(passing)


def probe(op: Definition, solutions: dict[str, Function], **options: object) -> Results:
    """Stops after the first case that fails. The solutions share each case's reference."""
    backends = Functions({backend_of(n): [DefinedKernel(op, f)] for n, f in solutions.items()})
    chosen = make_options(_core.Command.verify, op=op.name, dtype="f32", **options)
    return run(_core.Task.probe, chosen, backends, str, layouts=False)


def backend_of(solution: str) -> str:
    return re.sub(r"\W+", "_", f"kernel {solution}")


def first_cases_of(op: Definition) -> list[str]:
    shape = "x".join(map(str, op._interface.main.example.shape))
    return [f"{op.name}/f32/{shape}/normal{option}" for option in ("/own_values", "")]


def failure_of_the_command(task: Task, folder: str, elements: int) -> str:
    words = [task.problem_path, task.solution_path, "--device=cpu", f"--failures={folder}"]
    command = [sys.executable, "-m", "kernelgate.kernelbench", f"--elements={elements}", *words]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return f"the command exits with {done.returncode}: {done.stderr}" if done.returncode else ""


def study(path: str, folder: str, given: argparse.Namespace) -> Outcome:
    solution = Path(folder, "solution.py")
    solution.write_text("ModelNew = Model\n")
    task = Task(path, str(solution), shrunk_sizes(Source(path), given.elements))
    op, solutions = task.trace(), solutions_from(task.load_solution())
    runs = [probe(op, solutions, case=case) for case in first_cases_of(op)]
    failures = {case.backend: case for results in runs for case in results.failures}
    passing = [name for name in solutions if backend_of(name) not in failures]
    if not given.first_cases:
        passing = [
            name
            for name in passing
            if name == OWN
            or not probe(op, {name: solutions[name]}, budget=SECONDS_FOR_A_FAULT).failures
        ]
    own = [case for results in runs for case in results.cases if case.backend == backend_of(OWN)]
    cause = ""
    if all(case.verdict != "pass" for case in own) or OWN not in passing:
        case = failures.get(backend_of(OWN), own[0])
        cause = f"its own model gets {case.verdict} in {case.id.split('/', 2)[2]}: {case.message}"
        passing = [name for name in passing if name != OWN]
    elif not given.first_cases and (cause := failure_of_the_command(task, folder, given.elements)):
        passing.remove(OWN)
    elif escaped := [name for name in MUST_FAIL if name in passing]:
        cause = f"it passes {' and '.join(escaped)}"
        cause += "; the problem's own result is constant" * task.reference.is_constant
    benchmark = [] if given.first_cases else passing_the_benchmark(task)
    return Outcome(cause, passing, benchmark, min(case.sensitivity or 1 for case in own))


def send_outcome(pipe: Connection, path: str, folder: str, given: argparse.Namespace) -> None:
    # The libraries' address space is no part of the problem's memory.
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    most, hard = mapped + int(given.memory * 2**30), resource.getrlimit(resource.RLIMIT_AS)[1]
    resource.setrlimit(resource.RLIMIT_AS, (most if hard < 0 else min(most, hard), hard))
    warnings.simplefilter("ignore")
    signal.alarm(given.seconds)
    try:
        outcome = study(path, folder, given)
    except Exception as error:
        outcome = Outcome(f"{type(error).__name__}: {error}")
    pipe.send(dataclasses.asdict(outcome))


def outcome_in_a_fork(path: str, given: argparse.Namespace) -> Outcome:
    receiver, sender = multiprocessing.Pipe(duplex=False)
    with tempfile.TemporaryDirectory() as folder, receiver:
        arguments = (sender, os.path.abspath(path), folder, given)
        fork = multiprocessing.get_context("fork").Process(target=send_outcome, args=arguments)
        with sender:
            fork.start()
        try:
            return Outcome(**receiver.recv())
        except EOFError:
            fork.join()
            is_late = fork.exitcode == -signal.SIGALRM
            return Outcome("out of time" if is_late else f"it died with status {fork.exitcode}")
        finally:
            fork.join()


def import_the_tracer() -> None:
    """PyTorch imports much of itself at the first trace. No thread may start before a fork."""
    torch.set_num_threads(1)
    Definition(Interface(lambda x: x @ x + 1, {"inputs": [torch.ones(2, 2)]}), "first", ())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    add = parser.add_argument
    add("problems", nargs="+", metavar="PROBLEM.py")
    add(
        "--first-cases",
        action="store_true",
        help="run only the problem's own values and the ordinary random case;"
        " leave out the command's whole sweep and the benchmark's check",
    )
    add("--elements", type=int, default=ELEMENTS, metavar="N", help="as for the command")
    add("--memory", type=float, default=8, metavar="GIB", help="for each problem; by default 8")
    add("--seconds", type=int, default=600, help="for each problem; by default 600")
    given = parser.parse_args()
    import_the_tracer()
    outcomes, times = [], []
    for path in given.problems:
        start = time.monotonic()
        outcome = outcome_in_a_fork(path, given)
        outcomes.append(outcome)
        times.append(time.monotonic() - start)
        words = [f"{Path(path).parent.name}/{Path(path).stem}: {times[-1]:.1f} s"]
        if outcome.cause:
            words.append(f"NOT JUDGED: {' '.join(outcome.cause.split())[:300]}")
        else:
            words.append(f"judged, with a sensitivity of {outcome.sensitivity:.2g}")
        words += [f"kernelgate passes {', '.join(outcome.gate)}"] * bool(outcome.gate)
        words += [f"KernelBench passes {', '.join(outcome.benchmark)}"] * bool(outcome.benchmark)
        print("; ".join(words), flush=True)

    judged = sum(not outcome.cause for outcome in outcomes)
    print(f"\n{judged} of {len(outcomes)} judged, in at most {max(times):.0f} s each. Passes:")
    gate = Counter(name for outcome in outcomes for name in outcome.gate)
    benchmark = Counter(name for outcome in outcomes for name in outcome.benchmark)
    for name in solutions_from(torch.clone):
        theirs = "" if given.first_cases else f", KernelBench {benchmark[name]}"
        print(f"{name}: kernelgate {gate[name]}{theirs}")


if __name__ == "__main__":
    main()
