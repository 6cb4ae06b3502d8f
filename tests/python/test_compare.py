import time

import kernelgate
import numpy as np
import pytest
from kernelgate import Error

OPTIONS = {"op": "column_sum", "framework": "numpy", "dtype": "f32", "shape": (8, 16)}


def column_sum(x):
    return x.astype(np.float64).sum(axis=0).astype(x.dtype)


def sleepy(x):
    time.sleep(1e-3)
    return column_sum(x)


@pytest.mark.parametrize("isolate", [None, True])
def test_a_slower_head_fails_with_a_replay(isolate):
    results = kernelgate.compare(column_sum, sleepy, isolate=isolate, **OPTIONS)
    (one,) = results.comparisons
    assert not results
    assert one.verdict == "slower"
    assert 1 < one.interval[0] <= one.ratio <= one.interval[1]
    assert "kernelgate.compare(column_sum, sleepy, op='column_sum', case=" in str(results)


def test_a_faster_head_passes():
    results = kernelgate.compare(sleepy, column_sum, **OPTIONS)
    assert results
    assert [one.verdict for one in results.comparisons] == ["faster"]


def test_a_wrong_head_is_not_timed():
    def wrong(x):
        return column_sum(x[1:])

    results = kernelgate.compare(sleepy, wrong, **OPTIONS)
    assert not results
    assert [(one.verdict, one.ratio) for one in results.comparisons] == [("inconclusive", None)]
    assert [case.replay.partition(",")[0] for case in results.failures] == [
        "kernelgate.verify(wrong"
    ]


def test_a_bad_minimum_effect_is_refused():
    with pytest.raises(Error, match="takes a percentage"):
        kernelgate.compare(column_sum, column_sum, min_effect=0.05, **OPTIONS)
