"""Kernels for mixed-precision training, and the gate that checks them."""

from . import ops
from ._core import Error
from ._core import version as __version__
from ._define.definition import Definition, define
from ._define.inputs import Input
from ._run.case_files import save_case
from ._run.gate import assert_correct, bench, compare, verify
from ._run.model_gate import assert_model_correct, verify_model
from ._run.results import Case, Comparison, ModelResults, Results, Timing

__all__ = [
    "Case",
    "Comparison",
    "Definition",
    "Error",
    "Input",
    "ModelResults",
    "Results",
    "Timing",
    "__version__",
    "assert_correct",
    "assert_model_correct",
    "bench",
    "compare",
    "define",
    "ops",
    "save_case",
    "verify",
    "verify_model",
]
