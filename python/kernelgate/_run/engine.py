"""Runs of the engine, with Python's kernels as further backends."""

import contextlib
import math
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from .. import _core
from .._call.frameworks import named
from .._call.kernel import AnyKernel
from .._call.verdicts import exits_as_exceptions
from .results import Results

Path = str | os.PathLike[str]


@dataclass(kw_only=True)
class Options:
    """What to run. The core reads each name and spelling, and raises Error for a bad one."""

    operators: Sequence[str] = ()
    dtypes: Sequence[str] = ()
    dtypes_are_named: bool = True
    shapes: Sequence[str] = ()
    case_ids: Sequence[str] = ()
    case_files: Sequence[Path] = ()
    # Each is NAME=VALUE or NAME=FILE.
    attributes: Sequence[str] = ()
    inputs: Sequence[str] = ()
    profile: str = "quick"
    layouts: bool = True
    shard: str = "1/1"
    # None is no limit either, but leaves the engine to give an interpreter fewer cases.
    budget: float | None = None
    # In seconds, too. 0 leaves it to the engine.
    timeout: float = 0

    backends: Sequence[str] = ()
    peers: Sequence[str] = ()
    plugins: Sequence[Path] = ()
    level: str | None = None
    seed: int | str = 0
    simd: str = ""
    xpu: Sequence[str] = ()
    threads: int | str | None = None
    warm_cache: bool = False
    unchecked: Sequence[str] = ()
    min_effect: float | None = None

    baseline: Path = ""
    failures_folder: Path = ""
    result_file: Path = ""

    def to_core(self) -> _core.Options:
        core = _core.Options()
        core.dtypes_are_named = self.dtypes_are_named
        core.budget = self.budget or 0
        core.timeout = self.timeout
        core.leave_unchecked(self.unchecked)
        if self.min_effect is not None:
            core.set_effect(str(self.min_effect))
        core.select_cases(
            operators=self.operators,
            dtypes=self.dtypes,
            shapes=self.shapes,
            case_ids=self.case_ids,
            case_files=[os.fsencode(path) for path in self.case_files],
            attributes=self.attributes,
            inputs=[os.fsencode(text) for text in self.inputs],
            profile=self.profile,
            shard=self.shard,
        )
        core.select_kernels(
            backends=self.backends,
            peers=self.peers,
            plugins=[os.fsencode(path) for path in self.plugins],
            level=self.level,
            seed=str(self.seed),
            simd=self.simd,
            xpu=self.xpu,
            threads=None if self.threads is None else str(self.threads),
            warm_cache=self.warm_cache,
        )
        core.name_files(
            baseline=os.fsencode(self.baseline),
            failures_folder=os.fsencode(self.failures_folder),
            result_file=os.fsencode(self.result_file),
        )
        return core


@dataclass
class Functions:
    """The kernels of each backend that is written in Python, by its name."""

    backends: dict[str, list[AnyKernel]]
    peers: dict[str, list[AnyKernel]] = field(default_factory=dict)
    # None is the current one.
    gpu: int | None = None

    @property
    def kernels(self) -> list[AnyKernel]:
        return [kernel for own in self.backends.values() for kernel in own]

    @property
    def on_gpu(self) -> bool:
        return any(kernel.on_gpu for kernel in self.kernels)

    def on_own_gpu(self) -> contextlib.AbstractContextManager[object]:
        """The engine, like the frameworks, works on the thread's current GPU."""
        if self.gpu is None:
            return contextlib.nullcontext()
        return self.kernels[0].framework.on_gpu(self.gpu)

    @contextlib.contextmanager
    def sweeping(self, budget: float | None) -> Iterator[None]:
        with contextlib.ExitStack() as scopes:
            scopes.enter_context(self.on_own_gpu())
            scopes.enter_context(exits_as_exceptions())
            # The sweep overflows on purpose.
            scopes.enter_context(named("numpy").module.errstate(all="ignore"))
            peers = [kernel for own in self.peers.values() for kernel in own]
            for framework in {kernel.framework for kernel in self.kernels + peers}:
                scopes.enter_context(framework.sweeping(budget or math.inf))
            yield


def run(
    task: _core.Task,
    options: Options,
    functions: Functions,
    spell_replay: Callable[[_core.Options], str],
    worker: Sequence[str] = (),
) -> Results:
    """`spell_replay` turns the options that verify one case again into what the user types.

    `worker` is the command of a process that has the same functions, and is to call them.
    """
    is_watched = sys.stderr is not None and sys.stderr.isatty()
    core_options = options.to_core()
    if options.layouts and functions.kernels:
        core_options.layouts = functions.kernels[0].framework.layouts

    def spell(repeating: _core.Options) -> bytes:
        return os.fsencode(spell_replay(repeating))

    command = list(map(os.fsencode, worker))
    with functions.on_own_gpu() if worker else functions.sweeping(options.budget):
        return Results(_core.run(task, core_options, functions, command, spell, is_watched))
