"""kernelgate's options for pytest.

pytest loads this in every run, so it imports kernelgate, and OpenMP with it, only if one is given.
"""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

import pytest


def _engine_flags() -> list[dict[str, Any]]:
    """The build writes this file from the engine's option table."""
    flags: list[dict[str, Any]] = json.loads(Path(__file__).with_name("flags.json").read_text())
    return flags


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("kernelgate", "kernelgate: defaults for tests that give none").addoption
    for settings in _engine_flags():
        name = f"kernelgate_{settings['dest']}"
        add("--" + name.replace("_", "-"), **settings | {"dest": name})
    add(
        "--kernelgate-report",
        type=os.path.abspath,
        metavar="FOLDER",
        help="Where to write one report of all the tests",
    )


def pytest_configure(config: pytest.Config) -> None:
    given = {
        name: value
        for name in [*(settings["dest"] for settings in _engine_flags()), "report"]
        if (value := config.getoption(f"kernelgate_{name}")) is not None
    }
    if not given:
        return
    from kernelgate._run.perform import observers

    from ._session import Session

    session = Session(given, is_worker=hasattr(config, "workerinput"))
    config.pluginmanager.register(session, "kernelgate-session")
    observers.append(session)
    config.add_cleanup(lambda: observers.remove(session))
