"""A problem's or a solution's file, which is run with other sizes in place of its own."""

import ast
import operator
import sys
import types
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from .._core import Error

# What each size becomes.
Sizes = Mapping[int, int]
_ARITHMETIC: dict[type, Callable[[int, int], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
}


def _constant(tree: ast.expr) -> int | None:
    """The value of a whole number, or of a product such as `1024 * 2`."""
    match tree:
        case ast.Constant(int(number)) if not isinstance(number, bool):
            return number
        case ast.BinOp(left, kind, right) if type(kind) in _ARITHMETIC:
            a, b = _constant(left), _constant(right)
            return None if a is None or b is None else int(_ARITHMETIC[type(kind)](a, b))
    return None


def _numbers_in(tree: ast.expr) -> Iterator[int]:
    if isinstance(tree, ast.Tuple | ast.List):
        for element in tree.elts:
            yield from _numbers_in(element)
    elif (number := _constant(tree)) is not None:
        yield number


def _resized(tree: ast.expr, sizes: Sizes) -> ast.expr:
    if isinstance(tree, ast.Tuple | ast.List):
        tree.elts = [_resized(element, sizes) for element in tree.elts]
    elif (number := _constant(tree)) is not None and number in sizes:
        return ast.copy_location(ast.Constant(sizes[number]), tree)
    return tree


def _targets(assignment: ast.Assign) -> set[str]:
    return {
        node.id
        for target in assignment.targets
        for node in ast.walk(target)
        if isinstance(node, ast.Name)
    }


class Source:
    def __init__(self, path: str) -> None:
        self.path = path
        try:
            self._bytes = Path(path).read_bytes()
            self._assignments = [
                node for node in self._parse().body if isinstance(node, ast.Assign)
            ]
        except (OSError, SyntaxError, ValueError) as error:
            raise Error(f"cannot read {path}: {error}") from None

    def _parse(self) -> ast.Module:
        return ast.parse(self._bytes, self.path)

    def numbers(self) -> set[int]:
        """Gives the numbers that the file's top level assigns."""
        return {
            number for assignment in self._assignments for number in _numbers_in(assignment.value)
        }

    def names_of(self, numbers: Collection[int]) -> list[str]:
        """The variables that have any of them."""
        return [
            name
            for assignment in self._assignments
            if any(number in numbers for number in _numbers_in(assignment.value))
            for name in sorted(_targets(assignment))
        ]

    def run(
        self, name: str, sizes: Sizes, variables: Collection[str], given: Mapping[str, Any]
    ) -> dict[str, Any]:
        """Its globals, which begin as `given`. Only `variables` get other sizes."""
        tree = self._parse()
        for statement in tree.body:
            if isinstance(statement, ast.Assign) and _targets(statement) & set(variables):
                statement.value = _resized(statement.value, sizes)
        module = sys.modules[name] = types.ModuleType(name)
        vars(module).update(
            {key: value for key, value in given.items() if not key.startswith("__")}
        )
        module.__file__ = self.path
        exec(compile(tree, self.path, "exec"), vars(module))
        return vars(module)
