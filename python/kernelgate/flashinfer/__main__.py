import argparse
import functools
import shlex
import sys
import tempfile
from typing import TYPE_CHECKING

from .. import _core
from .._call.defined_kernel import DefinedKernel
from .._call.frameworks import named, on_device
from .._define.definition import Definition, define
from .._run.engine import Functions, run
from .._run.flags import device_from, exit_status_of, options_from, solution_parser
from .._run.options import replay_flags, set_options
from .._run.results import Results

if TYPE_CHECKING:
    from ._solution import Solution

ELEMENTS = 2**28


def _parser() -> argparse.ArgumentParser:
    parser = solution_parser(
        "flashinfer", "Judges a solution against a FlashInfer Trace definition."
    )
    add = parser.add_argument
    add("definition", metavar="DEFINITION.json")
    add("solution", metavar="SOLUTION", help="a solution's .json file, or a .py file with run()")
    add("--workloads", metavar="FILE.jsonl", help="take the sizes and tensors of these workloads")
    add(
        "--elements",
        type=int,
        default=ELEMENTS,
        metavar="N",
        help="leave out workloads whose inputs have more; by default %(default)s",
    )
    return parser


def _functions(op: Definition, device: str, solution: "Solution | None", folder: str) -> Functions:
    """The solution is loaded only in the worker. Elsewhere the reference stands in for it."""
    function = solution.load(folder) if solution else op._interface.reference
    return Functions({"solution": [DefinedKernel(op, function, on_device("torch", device))]})


def _judge(given: argparse.Namespace, program: str) -> Results:
    options = options_from(given, _core.Command.problem)
    named("torch")  # Without PyTorch, this says how to get it.
    from ._definition import TraceDefinition
    from ._loading import reference_and_options
    from ._solution import Solution

    definition = TraceDefinition(given.definition)
    solution = Solution(given.solution, definition)
    reference, settings = reference_and_options(definition, given.workloads, given.elements)
    if left_out := getattr(settings["inputs"], "left_out", 0):
        print(f"note: {left_out} workloads were left out; --elements gives more room", flush=True)
    op = define(reference, allow=given.allow, **settings)

    device = device_from(given)
    flags = [given.definition, given.solution, "--device", device]
    if given.workloads:
        flags += ["--workloads", given.workloads, "--elements", str(given.elements)]
    flags += [f"--allow={name}" for name in given.allow]

    def spell_replay(repeating: _core.Options) -> str:
        return f"{program} {shlex.join(flags)} {replay_flags(repeating, _core.Command.problem)}"

    set_options(options, op=op.name, dtype=op._interface.usual_dtypes[0])
    with tempfile.TemporaryDirectory(prefix="solution_") as folder:
        functions = functools.partial(_functions, op, device)
        in_worker = functools.partial(functions, solution, folder)
        # The benchmark gives a solution only dense tensors.
        return run(
            _core.Task.verify, options, functions(None, ""), spell_replay, in_worker, layouts=False
        )


def main() -> int:
    parser = _parser()
    given = parser.parse_args()
    return exit_status_of(lambda: _judge(given, parser.prog))


if __name__ == "__main__":
    sys.exit(main())
