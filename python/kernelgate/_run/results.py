import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from .. import _core

if TYPE_CHECKING:
    from .._define.definition import Definition

Isolated = tuple[Callable[..., object], "Definition"]


@dataclass(frozen=True, kw_only=True)
class _Subject:
    id: str
    op: str
    dtype: str
    shape: tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class Case(_Subject):
    """One case's accuracy. The fields are those of a result file."""

    level: str
    verdict: Literal["pass", "fail", "crash", "timeout", "advisory", "unsupported", "unavailable"]
    limit_used: float
    max_ulp: float
    unchecked: tuple[str, ...]
    message: str
    replay: str
    backend: str = ""
    # The smallest relative error that would have failed, in its least sensitive output.
    sensitivity: float | None = None


@dataclass(frozen=True, kw_only=True)
class Timing(_Subject):
    """One case's speed. `peers` has each peer's time over this one's.

    If it is `disturbed`, other work kept its threads waiting, and the figures are not the kernel's.
    """

    seconds: float
    roofline_fraction: float
    peers: Mapping[str, float]
    disturbed: bool = False


@dataclass(frozen=True, kw_only=True)
class Comparison(_Subject):
    """HEAD's time over BASE's in one case, with its confidence interval, if the case was timed."""

    verdict: Literal["slower", "faster", "same", "inconclusive"]
    reason: str
    ratio: float | None = None
    interval: tuple[float, float] | None = None


def _subject_of(record: Mapping[str, Any]) -> dict[str, Any]:
    names = {key: record[key] for key in ("id", "op", "dtype")}
    return names | {"shape": tuple(record["shape"])}


def _case_of(record: Mapping[str, Any]) -> Case:
    lines = [record.get("message", "")]
    if worst := record.get("worst"):
        lines.append("{output}{index} is {got}, expected {expected}".format_map(worst))
    sensitivities = {} if "vacuous_outputs" in record else record.get("sensitivity", {})
    return Case(
        **_subject_of(record),
        **{key: record[key] for key in ("backend", "level", "verdict", "replay")},
        # JSON has no infinity, so the file spells it as text.
        limit_used=float(record["limit_used"]),
        max_ulp=float(record["max_ulp"]),
        unchecked=tuple(record.get("unchecked", ())),
        message="\n".join(filter(None, lines)),
        sensitivity=max(sensitivities.values(), default=None),
    )


def _timing_of(record: Mapping[str, Any]) -> Timing:
    return Timing(
        **_subject_of(record),
        seconds=record["seconds"],
        roofline_fraction=record["roofline_fraction"] or 0.0,
        peers=record.get("peers", {}),
        disturbed=record.get("disturbed", False),
    )


def _comparison_of(record: Mapping[str, Any]) -> Comparison:
    is_timed = "ratio" in record
    return Comparison(
        **_subject_of(record),
        verdict=record["verdict"],
        reason=record.get("reason", ""),
        ratio=float(record["ratio"]) if is_timed else None,
        interval=(float(record["low"]), float(record["high"])) if is_timed else None,
    )


class Results:
    """What a run found. It prints as the program does, and is true if it passed."""

    def __init__(
        self, passed: bool, title: str, text: str, file_text: str, zeros: list[str]
    ) -> None:
        self._passed = passed
        self._verdict = title.lower()
        self._text = text.rstrip()
        self._file_text = file_text
        self._zero_output_warnings = zeros
        records = json.loads(self._file_text)
        self.cases = tuple(map(_case_of, records["accuracy"]))
        self.timings = tuple(map(_timing_of, records["timing"]))
        self.comparisons = tuple(map(_comparison_of, records["comparisons"]))

    @property
    def passed(self) -> bool:
        """Whether something passed, and nothing failed that a baseline does not excuse."""
        return self._passed

    @property
    def verdict(self) -> str:
        """`passed`, `failed`, or `passed in part` if some cases were left out for time."""
        return self._verdict

    @property
    def failures(self) -> tuple[Case, ...]:
        """The cases that failed, raised or hung, whether or not a baseline excuses them."""
        return tuple(case for case in self.cases if case.verdict in ("fail", "crash", "timeout"))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a result file, for `kernelgate report`, `compare` or `history`, or a baseline."""
        _core.save_results(self._file_text, os.fsencode(path))

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self._text


class ModelResults(Results):
    """What `verify_model` found. It has a case for each call of a module.

    Its verdict is `inconclusive` if nothing failed, but a module could not be judged.
    """

    def __init__(
        self,
        passed: bool,
        title: str,
        text: str,
        file_text: str,
        zeros: list[str],
        isolate: Callable[[str], Isolated],
    ) -> None:
        super().__init__(passed, title, text, file_text, zeros)
        self._isolate = isolate
        records = json.loads(file_text)["accuracy"]
        failed = [r["module"] for r in records if r["verdict"] == "fail" and not r.get("known")]
        # The modules whose own code or weights are wrong, in the order in which they ran.
        self.culprits: list[str] = list(dict.fromkeys(failed))

    def isolate(self, module: str) -> Isolated:
        """One module as a kernel, and its namesake as an operator, for `verify` to sweep."""
        return self._isolate(module)
