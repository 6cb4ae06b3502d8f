"""A problem's or a solution's file, which is run with other sizes in place of its own."""

import ast
import operator
import sys
import types
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from .._core import Error

# What each size becomes. A variable's name in place of a number gives that variable alone a size.
Sizes = Mapping[int | str, int]
_INPUT_FUNCTIONS = ("get_inputs", "get_init_inputs")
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


def _places(tree: ast.AST, enters_calls: bool = False) -> Iterator[tuple[ast.AST, int]]:
    """Gives each number that may be a size, and its node. In `[1024] * 16`, that is 1024."""
    parts: Iterable[ast.AST] = ()
    if isinstance(tree, ast.expr) and (number := _constant(tree)) is not None:
        yield tree, number
    elif isinstance(tree, ast.BinOp) and isinstance(tree.left, ast.Tuple | ast.List):
        parts = [tree.left]
    elif isinstance(tree, ast.Tuple | ast.List) or enters_calls:
        parts = ast.iter_child_nodes(tree)
    for part in parts:
        yield from _places(part, enters_calls)


def _places_in_functions(tree: ast.Module) -> Iterator[tuple[ast.AST, int]]:
    for statement in tree.body:
        if isinstance(statement, ast.FunctionDef) and statement.name in _INPUT_FUNCTIONS:
            yield from _places(statement, enters_calls=True)


class _Resizer(ast.NodeTransformer):
    def __init__(self, sizes: Mapping[ast.AST, int]) -> None:
        self._sizes = sizes

    def visit(self, node: ast.AST) -> Any:
        if node in self._sizes:
            return ast.copy_location(ast.Constant(self._sizes[node]), node)
        return self.generic_visit(node)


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
            self._tree = self._parse()
        except (OSError, SyntaxError, ValueError) as error:
            raise Error(f"cannot read {path}: {error}") from None
        self._assignments = [node for node in self._tree.body if isinstance(node, ast.Assign)]

    def _parse(self) -> ast.Module:
        return ast.parse(self._bytes, self.path)

    def numbers(self, apart_from: Collection[int | str] = ()) -> set[int]:
        """Gives the numbers that the file's top level assigns, but not to those variables."""
        return {
            number
            for assignment in self._assignments
            if _targets(assignment).isdisjoint(apart_from)
            for _, number in _places(assignment.value)
        }

    def numbers_in_functions(self) -> set[int]:
        """Gives the numbers that are written in `get_inputs` and `get_init_inputs`."""
        return {number for _, number in _places_in_functions(self._tree)}

    def value_of(self, name: str) -> int | None:
        """Gives the number of a variable that is assigned one by itself."""
        own = [assignment for assignment in self._assignments if _targets(assignment) == {name}]
        return _constant(own[-1].value) if own else None

    def names_of(self, sizes: Collection[int | str]) -> list[str]:
        """The variables that have any of the numbers or names."""
        names = [
            name
            for assignment in self._assignments
            for name in sorted(_targets(assignment))
            if name in sizes or any(number in sizes for _, number in _places(assignment.value))
        ]
        return list(dict.fromkeys(names))

    def run(
        self, name: str, sizes: Sizes, variables: Collection[str], given: Mapping[str, Any]
    ) -> dict[str, Any]:
        """Its globals, which begin as `given`. Of those, only `variables` get other sizes."""
        tree = self._parse()
        changes = {node: sizes[size] for node, size in _places_in_functions(tree) if size in sizes}
        for statement in tree.body:
            if isinstance(statement, ast.Assign) and _targets(statement) & set(variables):
                own = [target for target in _targets(statement) if target in sizes]
                for node, number in _places(statement.value):
                    is_own = own and node is statement.value
                    changes[node] = sizes[own[0]] if is_own else sizes.get(number, number)
        _Resizer(changes).visit(tree)
        module = sys.modules[name] = types.ModuleType(name)
        vars(module).update(
            {key: value for key, value in given.items() if not key.startswith("__")}
        )
        module.__file__ = self.path
        exec(compile(tree, self.path, "exec"), vars(module))
        return vars(module)
