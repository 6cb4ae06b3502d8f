import argparse
import shlex
import sys

from .. import _core
from .._call.frameworks import named
from .._call.verdicts import describe
from .._run.engine import run
from .._run.flags import device_from, exit_status_of, options_from, solution_parser
from .._run.options import replay_flags, set_options
from .._run.results import Results

ELEMENTS = 2**19


def _parser() -> argparse.ArgumentParser:
    parser = solution_parser(
        "kernelbench", "Judges a solution's ModelNew against a KernelBench problem's Model."
    )
    add = parser.add_argument
    add("problem", metavar="PROBLEM.py")
    add("solution", metavar="SOLUTION.py")
    add(
        "--elements",
        type=int,
        default=ELEMENTS,
        metavar="N",
        help="shrink the problem to about so many; by default %(default)s",
    )
    add("--dtype", default="f32", metavar="TYPE")
    return parser


def _judge(given: argparse.Namespace, program: str) -> Results:
    options = options_from(given, _core.Command.problem)
    named("torch")  # Without PyTorch, this says how to get it.
    from ._problem import Task, load_problem
    from ._shrinking import shrunk_sizes
    from ._source import Source

    problem = Source(given.problem)
    Source(given.solution)
    dtype = _core.short_name(given.dtype)
    device = device_from(given)
    try:
        sizes = shrunk_sizes(problem, given.elements)
        task = Task(given.problem, given.solution, sizes, dtype, device, given.allow)
        original, shrunk = load_problem(problem, {}), task.load_problem()
        op = task.define()
    except _core.Error:
        raise
    except Exception as error:
        raise _core.Error(f"{given.problem} does not run: {describe(error)}") from None
    changes = [
        f"{name} from {original[name]} to {shrunk[name]}"
        for name in problem.names_of(sizes)
        if original[name] != shrunk[name]
    ]
    written = sorted(number for number in problem.numbers_in_functions() if number in sizes)
    changes += [f"the inputs' {number} to {sizes[number]}" for number in written]
    if changes:
        print(f"Shrunk to fit: {', '.join(changes)}. --elements gives more room.\n", flush=True)
    for note in task.reference.notes():
        print(f"note: {note}", flush=True)

    flags = [given.problem, given.solution, "--dtype", dtype, "--device", device]
    flags += ["--elements", str(given.elements), *(f"--allow={name}" for name in given.allow)]

    def spell_replay(repeating: _core.Options) -> str:
        return f"{program} {shlex.join(flags)} {replay_flags(repeating, _core.Command.problem)}"

    set_options(options, op=op.name, dtype=dtype)
    # The solution is loaded only in the worker, so the reference stands in for it here.
    functions = task.functions(op, op._interface.reference)
    # The benchmark gives a solution only dense tensors.
    return run(_core.Task.verify, options, functions, spell_replay, task.in_worker, layouts=False)


def main() -> int:
    parser = _parser()
    given = parser.parse_args()
    return exit_status_of(lambda: _judge(given, parser.prog))


if __name__ == "__main__":
    sys.exit(main())
