"""With isolate=True, a crash or a hang is the verdict of one case."""

import os
import signal
import sys
import threading
import time

import kernelgate
import numpy as np
import pytest
from kernelgate import Error


def column_sum(x):
    return x.astype(np.float64).sum(axis=0).astype(x.dtype)


def verdicts(function, **options):
    options = {"dtype": "f32", "shape": [(3, 16), (4, 16)], "profile": "smoke"} | options
    results = kernelgate.verify(function, "column_sum", framework="numpy", isolate=True, **options)
    return [case.verdict for case in results.cases], results


def test_a_read_past_the_end_is_one_cases_crash_and_names_the_tensor():
    def overruns(x):
        if len(x) == 3:
            np.lib.stride_tricks.as_strided(x, [x.size + 32], [x.itemsize]).sum()
        return column_sum(x)

    found, results = verdicts(overruns)
    assert found == ["crash", "pass"]
    assert "past the end of x" in results.failures[0].message
    assert "isolate=True" in results.failures[0].replay


def test_a_hang_is_one_cases_timeout():
    found, results = verdicts(
        lambda x: time.sleep(100) if len(x) == 3 else column_sum(x), timeout=1
    )
    assert found == ["timeout", "pass"]
    assert len(results.failures) == 1
    with pytest.raises(Error, match="timeout needs isolate=True"):
        kernelgate.verify(column_sum, "column_sum", framework="numpy", timeout=1)


def test_a_sound_function_has_the_results_that_it_has_in_this_process():
    options = {"framework": "numpy", "dtype": "f32", "shape": (9, 20)}
    here, there = (
        kernelgate.verify(column_sum, "column_sum", isolate=one, **options) for one in (None, True)
    )
    assert there
    assert str(here).replace(", isolate=True", "") == str(there).replace(", isolate=True", "")


def test_a_function_that_cannot_be_sent_or_loaded_is_an_error():
    lock = threading.Lock()
    with pytest.raises(Error, match="cannot send the function to a worker"):
        verdicts(lambda x: lock and column_sum(x))

    class Fatal:
        def __call__(self, x):
            return column_sum(x)

        def __reduce__(self):
            return os.abort, ()

    with pytest.raises(Error, match="the function: loading it was ended by signal 6"):
        verdicts(Fatal())


def test_ctrl_c_ends_the_run():
    def interrupts(x):
        os.kill(os.getppid(), signal.SIGINT)
        time.sleep(100)

    with pytest.raises(KeyboardInterrupt):
        verdicts(interrupts)


@pytest.mark.slow
def test_a_script_sends_its_own_autograd_function_and_reference(run, torch):
    script = """
import ctypes, kernelgate, torch
class Double(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x * 2
    @staticmethod
    def backward(ctx, dy):
        return ctypes.string_at(0) if len(dy) == 3 else dy * 2
results = kernelgate.verify(Double.apply, reference=lambda x: x + x, inputs=["N"], backward=True,
                            isolate=True, case=["lambda/f32/4/normal", "lambda/f32/3/normal"])
print([case.verdict for case in results.cases])
"""
    done = run(sys.executable, "-c", script)
    assert done.stdout == "['pass', 'crash']\n", done.stderr
