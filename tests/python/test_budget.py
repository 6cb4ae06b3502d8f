"""A sweep that has no time for all its cases runs the most varied ones, and says so."""

import math
import time

import kernelgate
import numpy as np
import pytest
from kernelgate import Error, _core
from kernelgate._call.verdicts import OutOfTimeError


def column_sum(x):
    return x.astype(np.longdouble).sum(axis=0).astype(x.dtype)


def by_the_row(x):
    time.sleep(2e-4 * len(x) + 2e-3)
    return column_sum(x)


def verify(function, **options):
    return kernelgate.verify(function, "column_sum", framework="numpy", name="mine", **options)


def test_a_slow_kernel_gets_every_type_and_pattern_and_none_of_the_longest_cases():
    results = verify(by_the_row, budget=4)
    ran = [case for case in results.cases if case.verdict != "unavailable"]
    assert results
    for part in (1, 3):
        assert {case.id.split("/")[part] for case in ran} == {
            case.id.split("/")[part] for case in results.cases
        }
    assert (
        max(case.shape[0] for case in ran) < 65537 <= max(case.shape[0] for case in results.cases)
    )
    assert f"{len(results.cases) - len(ran)} cases" in str(results)
    assert "the budget of 4 s had no room" in str(results)


def test_an_ample_budget_changes_no_result():
    options = {"dtype": "f32", "shape": [(3, 5), (2048, 512)], "profile": "smoke"}
    assert (
        verify(column_sum, budget=5, **options).cases
        == verify(column_sum, budget=math.inf, **options).cases
    )


def test_cases_that_were_left_out_have_not_vanished():
    verify(column_sum, dtype="f32", shape=(300, 8)).save("baseline.json")
    results = verify(by_the_row, dtype="f32", shape=(300, 8), budget=0.3, baseline="baseline.json")
    assert results
    assert "unavailable" in {case.verdict for case in results.cases}


def test_a_run_that_its_budget_cuts_short_says_so_in_its_verdict():
    results = verify(by_the_row, dtype="f32", shape=(300, 8), budget=0.3)
    assert results.verdict == "passed in part"
    assert "Passed in part: " in str(results)


def test_by_default_no_clock_chooses_the_cases(monkeypatch):
    budgets = []
    run = _core.run

    def spy(task, options, *rest):
        budgets.append(options.budget)
        return run(task, options, *rest)

    monkeypatch.setattr(_core, "run", spy)
    assert verify(column_sum, dtype="f16").verdict == "passed"
    assert budgets == [0]


def test_a_named_type_that_got_no_turn_is_no_pass():
    def compiled_for_f32(x):
        if x.dtype != np.float32:
            raise OutOfTimeError("the budget had no room for another compilation")
        return column_sum(x)

    with pytest.raises(Error, match=r"nothing was checked in f16: .*budget"):
        verify(compiled_for_f32, dtype=["f32", "f16"], shape=(300, 8))


def test_a_first_call_that_outlasts_the_budget_takes_none_of_it():
    delays = [3]

    def compiling(x):
        time.sleep(delays.pop() if delays else 0)
        return column_sum(x)

    results = verify(compiling, dtype="f32", budget=2)
    assert sum(case.verdict == "pass" for case in results.cases) > 32


def test_a_wrong_kernel_does_not_pass_by_being_slow():
    def slow_and_wrong(x):
        time.sleep(0.02)
        return column_sum(np.nan_to_num(x))

    assert not verify(slow_and_wrong, dtype="f32", shape=(30, 8), budget=0.001)


@pytest.mark.parametrize("budget", [0, -1, math.nan, "60", True])
def test_a_bad_budget_is_refused(budget):
    with pytest.raises(Error, match="budget takes a number of seconds"):
        verify(column_sum, budget=budget)


def test_shards_have_each_case_once():
    options = {"dtype": "f32", "profile": "smoke"}
    parts = [verify(column_sum, shard=f"{index}/2", **options).cases for index in (1, 2)]
    assert all(parts)
    assert sorted(case.id for part in parts for case in part) == sorted(
        case.id for case in verify(column_sum, **options).cases
    )
