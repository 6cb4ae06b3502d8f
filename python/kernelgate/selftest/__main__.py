import argparse
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from .._call.kernel import AnyKernel
from .._core import Task
from .._define.definition import define, kernel_for
from .._run.engine import Functions, Options, run
from . import _elementwise, _norms, _products, _softmax, _training
from ._suite import Suite
from ._usual_test import fails_usual_test

SUITES = {
    suite.reference.__name__: suite
    for module in (_norms, _softmax, _elementwise, _products, _training)
    for suite in module.SUITES
}


@dataclass
class Score:
    operator: str
    description: str
    is_fault: bool
    fails_usual_test: bool
    # The first case that it failed at `standard`, if any.
    failed: str = ""

    def __str__(self) -> str:
        words = ("missed", "caught") if self.is_fault else ("passes", "fails")
        gate, usual = words[bool(self.failed)], words[self.fails_usual_test]
        return f"{self.operator:17}{self.description:48}{gate:10}{usual:14}{self.failed}".rstrip()


def score(suite: Suite, seeds: Sequence[int]) -> list[Score]:
    """The faults run with the first seed, and the sound variants with each."""
    op = define(suite.reference, **suite.options)
    scores: dict[str, Score] = {}
    kernels: dict[str, list[AnyKernel]] = {}
    for description, function in {**suite.faults, **suite.sound}.items():
        backend = f"kernel_{len(scores)}"
        usual = fails_usual_test(function, op._interface, seeds[0])
        scores[backend] = Score(op.name, description, description in suite.faults, usual)
        kernels[backend] = [kernel_for(op, function)]
    for seed in seeds:
        # They enter each case together, and so share its reference.
        options = Options(operators=[op.name], dtypes=op._interface.usual_dtypes, seed=seed)
        for case in run(Task.probe, options, Functions(kernels), lambda _: "").failures:
            scores[case.backend].failed = scores[case.backend].failed or f"{case.id}, seed {seed}"
        kernels = {name: own for name, own in kernels.items() if not scores[name].is_fault}
    return list(scores.values())


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m kernelgate.selftest",
        description="Tries derived limits on planted faults and sound kernels. It needs PyTorch.",
    )
    parser.add_argument("--op", action="append", choices=SUITES, help="by default all")
    parser.add_argument("--seed", type=int, nargs="+", default=[0], help="faults get the first")
    given = parser.parse_args()
    print(f"{'operator':17}{'kernel':48}{'standard':10}{'assert_close':14}first failure")
    scores = []
    for name in given.op or SUITES:
        own = score(SUITES[name], given.seed)
        print(*own, sep="\n", flush=True)
        scores += own
    print()
    for is_fault, kind, verb in (
        (True, "planted faults", "caught"),
        (False, "sound variants", "failed"),
    ):
        own = [one for one in scores if one.is_fault == is_fault]
        gate, usual = sum(bool(one.failed) for one in own), sum(one.fails_usual_test for one in own)
        print(f"{len(own)} {kind}: {gate} {verb} at standard, {usual} by assert_close")
    return 0 if all(one.is_fault == bool(one.failed) for one in scores) else 1


if __name__ == "__main__":
    sys.exit(main())
