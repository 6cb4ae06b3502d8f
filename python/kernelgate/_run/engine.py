"""Runs of the engine, with Python's kernels as further backends."""

import contextlib
import math
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from .. import _core
from .._call.bound_call import AnyKernel
from .._call.exclusive import one_at_a_time
from .._call.frameworks import named
from .._call.verdicts import exits_as_exceptions
from .results import Results


@dataclass
class Functions:
    """The kernels of each backend that is written in Python, by its name."""

    backends: dict[str, list[AnyKernel]]
    peers: dict[str, list[AnyKernel]] = field(default_factory=dict)
    # In a selftest, each backend's operator and description, whether it is a planted fault, and
    # whether it fails assert_close.
    selftests: list[tuple[_core.Operator, str, bool, bool]] = field(default_factory=list)

    @property
    def kernels(self) -> list[AnyKernel]:
        return [kernel for kernels in self.backends.values() for kernel in kernels]

    @contextlib.contextmanager
    def sweeping(self, budget: float) -> Iterator[None]:
        with contextlib.ExitStack() as scopes:
            scopes.enter_context(one_at_a_time)
            scopes.enter_context(exits_as_exceptions())
            # The sweep overflows on purpose.
            scopes.enter_context(named("numpy").module.errstate(all="ignore"))
            peers = [kernel for kernels in self.peers.values() for kernel in kernels]
            for framework in {kernel.framework for kernel in self.kernels + peers}:
                scopes.enter_context(framework.sweeping(budget or math.inf))
            yield


def run(
    task: _core.Task,
    options: _core.Options,
    functions: Functions,
    spell_replay: Callable[[_core.Options], str],
    in_worker: Callable[[], Functions] | None = None,
    layouts: bool = True,
) -> Results:
    """`spell_replay` turns the options that verify one case again into what the user types.

    With `in_worker`, a worker process makes the same functions from a copy of it, and calls them.
    Without `layouts`, the functions get only dense tensors.
    """
    is_watched = sys.stderr is not None and sys.stderr.isatty()
    if layouts and functions.kernels:
        options.layouts = functions.kernels[0].framework.layouts

    def spell(repeating: _core.Options) -> bytes:
        return os.fsencode(spell_replay(repeating))

    if in_worker is None:
        with functions.sweeping(options.budget):
            return Results(*_core.run(task, options, functions, [], spell, is_watched))
    from .isolation import worker_for

    with worker_for(task, in_worker, options.budget) as worker:
        command = list(map(os.fsencode, worker))
        return Results(*_core.run(task, options, functions, command, spell, is_watched))
