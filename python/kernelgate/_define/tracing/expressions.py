"""PyTorch's symbolic sizes, as the postfix expressions of a definition."""

from collections.abc import Mapping
from typing import Any

import torch

from ..._core import Error

# By the name of the class, in SymPy or in PyTorch's additions to it.
_JOINED = {
    "Add": "+",
    "Mul": "*",
    "Pow": "^",
    "FloatPow": "^",
    "PowByNatural": "^",
    "IntTrueDiv": "/",
    "FloatTrueDiv": "/",
    "FloorDiv": "//",
    "CleanDiv": "//",
    "Mod": "%",
    "PythonMod": "%",
    "Min": "min",
    "Max": "max",
    "And": "min",
    "Or": "max",
    "Equality": "==",
    "StrictLessThan": "<",
    "LessThan": "<=",
}
_FILLED = {
    "BooleanTrue": "1",
    "BooleanFalse": "0",
    "Not": "{0} 0 ==",
    "Unequality": "{0} {1} == 0 ==",
    "StrictGreaterThan": "{1} {0} <",
    "GreaterThan": "{1} {0} <=",
    "ToFloat": "{0}",
    "Identity": "{0}",
    "OpaqueUnaryFn_sqrt": "{0} 0.5 ^",
    "FloorToInt": "{0} 1 //",
    "CeilToInt": "0 0 {0} - 1 // -",
    "TruncToInt": "{0} 0 max 1 // 0 {0} - 0 max 1 // -",
}


def postfix(value: Any, names: Mapping[Any, str]) -> str:
    """Of a number, a symbolic number or a SymPy expression. `names` has each symbol's dimension."""
    if isinstance(value, torch.SymInt | torch.SymFloat | torch.SymBool):
        value = value.node.expr
    if isinstance(value, int) or getattr(value, "is_Integer", False):
        return str(int(value))
    if isinstance(value, float) or getattr(value, "is_Number", False):
        return repr(float(value))
    if value in names:
        return names[value]
    kind = type(value).__name__
    if kind not in _JOINED and kind not in _FILLED:
        raise Error(f"a definition cannot hold the size {value}")
    parts = [postfix(argument, names) for argument in value.args]
    if kind in _FILLED:
        return _FILLED[kind].format(*parts)
    return " ".join([parts[0], *(f"{part} {_JOINED[kind]}" for part in parts[1:])])
