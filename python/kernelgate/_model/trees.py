"""The tensors inside a call's arguments and results: in tuples, lists, dicts and objects."""

import copy
import enum
import types
from collections.abc import Callable
from typing import Any

import torch

from .store import Slot

# The keys, positions and attribute names that lead to a value.
Path = tuple[Any, ...]
Change = Callable[[Path, Any], Any]


def _members_of(value: Any) -> dict[Any, Any] | None:
    """None for a value that is not looked into."""
    if isinstance(value, dict):
        return dict(value.items())
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    is_shared = callable(value) or isinstance(value, enum.Enum | types.ModuleType)
    return None if is_shared or not hasattr(value, "__dict__") else dict(vars(value))


def put(holder: Any, key: Any, value: Any) -> None:
    """Does nothing to a tuple."""
    if not isinstance(holder, tuple):
        (holder if isinstance(holder, dict | list) else vars(holder))[key] = value


def _fill(target: Any, members: dict[Any, Any]) -> None:
    if isinstance(target, list):
        target[:] = members.values()
        return
    for key, member in members.items():
        put(target, key, member)


def mapped(tree: Any, change: Change, target_for: Change = lambda _, node: copy.copy(node)) -> Any:
    """The tree with change(path, leaf) for each tensor or slot.

    `target_for` gives what each list, dict or object is written to. By default that is a copy. One
    that is reached by several paths stays one.
    """
    targets: dict[int, Any] = {}

    def visit(path: Path, value: Any) -> Any:
        if isinstance(value, torch.Tensor | Slot):
            return change(path, value)
        if id(value) in targets:
            return targets[id(value)]
        members = _members_of(value)
        if members is None:
            return value
        if not isinstance(value, tuple):
            targets[id(value)] = target_for(path, value)
        changed = {key: visit((*path, key), member) for key, member in members.items()}
        if not isinstance(value, tuple):
            _fill(targets[id(value)], changed)
            return targets[id(value)]
        if all(changed[key] is member for key, member in members.items()):
            return value
        return getattr(value, "_make", type(value))(tuple(changed.values()))

    return visit((), tree)


def mapped_in_place(tree: Any, change: Change) -> Any:
    return mapped(tree, change, lambda _, node: node)


def nodes_of(tree: Any) -> dict[Path, Any]:
    """Every value in it, each after the one that holds it. A shared one has each of its paths."""
    found: dict[Path, Any] = {}

    def visit(path: Path, value: Any, holders: tuple[int, ...]) -> None:
        found[path] = value
        if not isinstance(value, torch.Tensor | Slot) and id(value) not in holders:
            for key, member in (_members_of(value) or {}).items():
                visit((*path, key), member, (*holders, id(value)))

    visit((), tree, ())
    return found


def leaves_of(tree: Any) -> dict[Path, Any]:
    nodes = nodes_of(tree).items()
    return {path: node for path, node in nodes if isinstance(node, torch.Tensor | Slot)}


def once_each(change: Change) -> Change:
    """The same change, with one result for a leaf that is reached by several paths."""
    results: dict[int, tuple[Any, Any]] = {}

    def remembered(path: Path, leaf: Any) -> Any:
        if id(leaf) not in results:
            results[id(leaf)] = leaf, change(path, leaf)
        return results[id(leaf)][1]

    return remembered
