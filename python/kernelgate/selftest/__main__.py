import argparse
import functools
import sys
from collections.abc import Iterable

from .._call.defined_kernel import DefinedKernel
from .._core import Command, Task
from .._define.definition import define
from .._run.engine import Functions, run
from .._run.flags import exit_status_of
from .._run.options import make_options
from .._run.results import Results
from . import _elementwise, _norms, _products, _softmax, _training
from ._suite import Suite
from ._usual_test import fails_usual_test

SUITES = {
    suite.reference.__name__: suite
    for module in (_norms, _softmax, _elementwise, _products, _training)
    for suite in module.SUITES
}


def score(suites: Iterable[Suite], seed: int, with_faults: bool) -> Results:
    functions = Functions({})
    for suite in suites:
        op = define(suite.reference, **suite.options)
        for description, function in {
            **(suite.faults if with_faults else {}),
            **suite.sound,
        }.items():
            kernel = DefinedKernel(op, function)
            kernel.dtypes = op._interface.usual_dtypes
            functions.backends[f"kernel_{len(functions.backends)}"] = [kernel]
            usual = fails_usual_test(function, op._interface, seed)
            functions.selftests.append((kernel.op, description, description in suite.faults, usual))
    return run(Task.selftest, make_options(Command.verify, seed=seed), functions, str)


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m kernelgate.selftest",
        description="Tries derived limits on planted faults and sound kernels. It needs PyTorch.",
    )
    parser.add_argument("--op", action="append", choices=SUITES, help="by default all")
    parser.add_argument("--seed", type=int, nargs="+", default=[0], help="faults get the first")
    given = parser.parse_args()
    suites = [SUITES[name] for name in dict.fromkeys(given.op or SUITES)]
    status = 0
    for seed in given.seed:
        print(f"Seed {seed}", flush=True)
        scoring = functools.partial(score, suites, seed, seed == given.seed[0])
        status = max(status, exit_status_of(scoring))
        if status > 1:
            break
    return status


if __name__ == "__main__":
    sys.exit(main())
