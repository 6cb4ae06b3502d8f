"""Defaults for every run, and one report from all the tests."""

from __future__ import annotations

import hashlib
import os
import re
from collections import Counter
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest
from kernelgate import Results, _core
from kernelgate._run.options import make_options

# What a test's report carries, and xdist with it.
_RESULTS = "kernelgate_results"
_LONGEST_NAME = 64


def _keyword_value(name: str, word: Any) -> object:
    """Turns a flag's word into the value that `verify` takes. A test may change its folder."""
    try:
        make_options(_core.Command.pytest, **{name: word})
    except _core.Error as error:
        raise pytest.UsageError(f"--kernelgate-{name}: {error}") from None
    if name == "baseline" and not os.path.isfile(word):
        raise pytest.UsageError(f"--kernelgate-baseline: no file {os.path.abspath(word)}")
    spec = _core.option_named(name)
    conversions: dict[str, Any] = {"float": float, "Path": os.path.abspath}
    return word if spec.may_repeat else conversions.get(spec.python_type, str)(word)


class Session:
    def __init__(self, given: dict[str, Any], is_worker: bool) -> None:
        self._given = given
        for name in given.keys() - {"report"}:
            given[name] = _keyword_value(name, given[name])
        self._is_worker = is_worker
        self._test = ""
        self._uses: Counter[str] = Counter()
        self._pending: list[str] = []
        self._file_texts: list[tuple[str, str]] = []
        self._summary = ""
        # Whether a test or a worker has failed without giving results.
        self._has_gaps = False

    def add_defaults(self, command: _core.Command, options: dict[str, Any]) -> None:
        for name, value in self._given.items():
            if name == "seed" or (command == _core.Command.verify and name != "report"):
                options.setdefault(name, value)

    def backend_name(self, usual: str) -> str:
        """In one report or baseline, the functions of two tests must not share a name."""
        if not self._given.keys() & {"baseline", "report"}:
            return usual
        self._uses[usual] += 1
        whole = f"{self._test} {usual} {self._uses[usual]}"
        suffix = hashlib.sha256(whole.encode(errors="backslashreplace")).hexdigest()[:6]
        test = re.sub(r"\W+", "_", self._test.partition("::")[2], flags=re.ASCII).strip("_")
        return f"{f'{usual}-{test}'[: _LONGEST_NAME - len(suffix) - 1]}-{suffix}"

    def record(self, results: Results) -> None:
        if "report" in self._given:
            self._pending.append(results._file_text)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self._test = item.nodeid
        self._uses.clear()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if self._pending:
            setattr(report, _RESULTS, self._pending)
            self._pending = []
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not self._is_worker:
            self._file_texts += [(report.nodeid, text) for text in getattr(report, _RESULTS, ())]
            self._has_gaps |= report.failed and not hasattr(report, _RESULTS)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._has_gaps |= report.failed

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, error: object) -> None:
        self._has_gaps |= error is not None

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        """If pytest itself dies, an earlier run's report must not pass for this one's."""
        report = Path(self._given.get("report", ""), "report.json")
        if report.exists() and str(report) != self._given.get("baseline"):
            self._write_report(session, is_complete=False)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        has_ended = session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        self._write_report(session, has_ended and not self._has_gaps and not session.shouldfail)

    def _write_report(self, session: pytest.Session, is_complete: bool) -> None:
        if self._is_worker or "report" not in self._given or session.config.option.collectonly:
            return
        texts = [text for _, text in sorted(self._file_texts, key=lambda entry: entry[0])]
        try:
            self._summary = _core.report(texts, os.fsencode(self._given["report"]), is_complete)
        except (RuntimeError, OSError) as error:
            self._summary = f"No report was written: {error}"
            session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._summary:
            terminalreporter.section("kernelgate")
            terminalreporter.write_line(self._summary)
