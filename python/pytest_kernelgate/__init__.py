"""kernelgate's options for pytest.

pytest loads this in every run, so it imports kernelgate, and OpenMP with it, only if one is given.
"""

from __future__ import annotations

import os

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("kernelgate", "kernelgate: defaults for tests that give none").addoption
    add("--kernelgate-profile", choices=["smoke", "quick", "full"], help="The sweep's size")
    add("--kernelgate-seed", type=int, metavar="N", help="The seed of the generated inputs")
    add("--kernelgate-budget", type=float, metavar="SECONDS", help="The time for each sweep")
    add(
        "--kernelgate-baseline",
        type=os.path.abspath,
        metavar="FILE",
        help="An earlier report.json, whose failures are known",
    )
    add(
        "--kernelgate-report",
        type=os.path.abspath,
        metavar="FOLDER",
        help="Where to write one report of all the tests",
    )


def pytest_configure(config: pytest.Config) -> None:
    given = {
        name: value
        for name in ("profile", "seed", "budget", "baseline", "report")
        if (value := config.getoption(f"kernelgate_{name}")) is not None
    }
    if not given:
        return
    if "baseline" in given and not os.path.isfile(given["baseline"]):
        raise pytest.UsageError(f"--kernelgate-baseline: no file {given['baseline']}")
    from kernelgate._run.gate import observers

    from ._session import Session

    session = Session(given, is_worker=hasattr(config, "workerinput"))
    config.pluginmanager.register(session, "kernelgate-session")
    observers.append(session)
    config.add_cleanup(lambda: observers.remove(session))
