"""Runs of the engine in this process, with Python's kernels as further backends."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from . import _core
from ._frameworks import named
from ._kernel import AnyKernel
from ._results import Results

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

    backends: Sequence[str] = ()
    peers: Sequence[str] = ()
    plugins: Sequence[Path] = ()
    level: str | None = None
    seed: int | str = 0
    simd: str = ""
    xpu: Sequence[str] = ()
    threads: int | str | None = None
    warm_cache: bool = False

    baseline: Path = ""
    failures_folder: Path = ""
    result_file: Path = ""

    def to_core(self) -> _core.Options:
        core = _core.Options()
        core.dtypes_are_named = self.dtypes_are_named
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


def run(
    task: _core.Task,
    options: Options,
    backends: Mapping[str, Sequence[AnyKernel]],
    spell_replay: Callable[[_core.Options], str],
    peers: Mapping[str, Sequence[AnyKernel]] | None = None,
) -> Results:
    """`spell_replay` turns the options that verify one case again into what the user types."""
    kernels = [kernel for own in backends.values() for kernel in own]
    on_gpu = any(kernel.on_gpu for kernel in kernels)
    is_watched = sys.stderr is not None and sys.stderr.isatty()
    core_options = options.to_core()
    if options.layouts and kernels:
        core_options.layouts = kernels[0].framework.layouts

    def spell(repeating: _core.Options) -> bytes:
        return os.fsencode(spell_replay(repeating))

    # The sweep overflows on purpose.
    with named("numpy").module.errstate(all="ignore"):
        return Results(
            _core.run(
                task, core_options, dict(backends), dict(peers or {}), on_gpu, spell, is_watched
            )
        )
