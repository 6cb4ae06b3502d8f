import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from . import _core


@dataclass(frozen=True, kw_only=True)
class Case:
    """One case's accuracy. The fields are those of a result file."""

    id: str
    op: str
    dtype: str
    shape: tuple[int, ...]
    level: str
    verdict: Literal["pass", "fail", "crash", "advisory", "unsupported"]
    limit_used: float
    max_ulp: float
    unchecked: tuple[str, ...]
    message: str
    replay: str


@dataclass(frozen=True, kw_only=True)
class Timing:
    """One case's speed. `peers` has each peer's time over this one's."""

    id: str
    op: str
    dtype: str
    shape: tuple[int, ...]
    seconds: float
    roofline_fraction: float
    peers: Mapping[str, float]


def _subject(entry: Mapping[str, Any]) -> dict[str, Any]:
    return {key: entry[key] for key in ("id", "op", "dtype")} | {"shape": tuple(entry["shape"])}


def _message(entry: Mapping[str, Any]) -> str:
    lines = [entry["message"]] if "message" in entry else []
    if "worst" in entry:
        lines.append("{output}{index} is {got}, expected {expected}".format(**entry["worst"]))
    return "\n".join(lines)


class Results:
    """What `verify` or `bench` found. It prints as the program does, and is true if it passed."""

    def __init__(self, outcome: _core.Outcome) -> None:
        self._passed = outcome.passed
        self._text = outcome.text.decode(errors="replace").rstrip()
        self._json = outcome.json

    @property
    def passed(self) -> bool:
        """Whether something passed, and nothing failed that a baseline does not excuse."""
        return self._passed

    @cached_property
    def cases(self) -> tuple[Case, ...]:
        return tuple(
            Case(
                **_subject(entry),
                level=entry["level"],
                verdict=entry["verdict"],
                limit_used=float(entry["limit_used"]),
                max_ulp=float(entry["max_ulp"]),
                unchecked=tuple(entry.get("unchecked", ())),
                message=_message(entry),
                replay=entry["replay"],
            )
            for entry in json.loads(self._json)["accuracy"]
        )

    @property
    def failures(self) -> tuple[Case, ...]:
        """The cases that failed or raised, whether or not a baseline excuses them."""
        return tuple(case for case in self.cases if case.verdict in ("fail", "crash"))

    @cached_property
    def timings(self) -> tuple[Timing, ...]:
        return tuple(
            Timing(
                **_subject(entry),
                seconds=entry["seconds"],
                roofline_fraction=entry["roofline_fraction"],
                peers=entry["peers"],
            )
            for entry in json.loads(self._json)["timing"]
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a result file, for `kernelgate report`, `compare` or `history`, or a baseline."""
        _core.save_results(self._json, os.fsencode(path))

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self._text
