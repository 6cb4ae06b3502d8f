"""Pairs the parameters and buffers of the two models, and finds those that differ."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import torch

from .._core import Error
from .modules import ROOT, by_path


def _differing(fast: Any, plain: Any) -> Any:
    """Types may differ, so long as the values do not."""
    fast, plain = fast.detach().to(plain.device), plain.detach()
    if fast.dtype != plain.dtype:
        fast, plain = fast.double(), plain.double()
    return (fast != plain) & ~(fast.isnan() & plain.isnan())


@dataclass(frozen=True)
class Difference:
    name: str
    text: str
    # For a baseline to tell if it grows: how many elements differ, and by how many roundings of
    # the largest one.
    elements: int = 1
    roundings: float = 1


def _difference(name: str, fast: Any, plain: Any) -> Difference | None:
    if fast is plain or not (is_different := _differing(fast, plain)).any():
        return None
    first = torch.unravel_index(is_different.flatten().byte().argmax(), plain.shape)
    index, count = tuple(map(int, first)), int(is_different.sum())
    types = f", and is {fast.dtype} where that is {plain.dtype}" * (fast.dtype != plain.dtype)
    text = (
        f"{name} differs from the reference's in {count} of {plain.numel()} elements{types}\n"
        f"{name}{list(index)} is {fast[index].item():.9g}, expected {plain[index].item():.9g}"
    )
    got, expected = (x.detach().to(plain.device)[is_different].double() for x in (fast, plain))
    rounding = torch.finfo(torch.float32).eps * (float(expected.abs().max()) or 1)
    largest = float((got - expected).abs().nan_to_num(math.inf, math.inf).max())
    return Difference(name, text, count, largest / rounding)


@dataclass(frozen=True)
class Partner:
    """Where a parameter of the reference lies in one of the model's, which may hold several."""

    parameter: Any
    is_transposed: bool = False
    rows: slice | None = None

    def is_whole(self, plain: Any) -> bool:
        return not self.is_transposed and self.parameter.shape == plain.shape

    def part_of(self, whole: Any) -> Any:
        """`whole` is that parameter, or its gradient."""
        if self.rows is None:
            return whole
        return _as_rows(whole.mT if self.is_transposed else whole)[self.rows]


def _as_rows(tensor: Any) -> Any:
    """A stack of experts' matrices becomes one."""
    return tensor.flatten(0, -2) if tensor.dim() > 2 else torch.atleast_1d(tensor)


def _blocks_of(fast: Any, candidates: list[Any], is_transposed: bool) -> list[tuple[Any, Partner]]:
    """The candidates that make it up when they are joined, or none."""
    rows = Partner(fast, is_transposed, slice(None)).part_of(fast.detach())
    blocks: list[tuple[Any, Partner]] = []
    start = 0
    while start < len(rows):
        for plain in candidates:
            wanted = _as_rows(plain.detach())
            block = rows[start : start + len(wanted)]
            is_new = all(plain is not taken for taken, _ in blocks)
            if is_new and block.shape == wanted.shape and _are_equal(block, wanted):
                blocks.append(
                    (plain, Partner(fast, is_transposed, slice(start, start + len(block))))
                )
                start += len(block)
                break
        else:
            return []
    return blocks


def _are_equal(fast: Any, plain: Any) -> bool:
    # The first row settles most pairs.
    return not _differing(fast[:1], plain[:1]).any() and not _differing(fast, plain).any()


def _nearest_first(path: str, plain: dict[str, Any]) -> list[Any]:
    def shared_levels(other: str) -> int:
        pairs = zip(path.split(".")[:-1], other.split("."), strict=False)
        return len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)))

    return [plain[other] for other in sorted(plain, key=shared_levels, reverse=True)]


def _require_one_type(pairs: list[tuple[Any, Any]]) -> None:
    matrices = [(fast, plain) for fast, plain in pairs if plain.dim() > 1]
    if matrices and all(
        fast.dtype != plain.dtype and fast.is_floating_point() for fast, plain in matrices
    ):
        fast, plain = matrices[0]
        raise Error(
            f"the model's weights are {fast.dtype}, and the reference's {plain.dtype}. Load the"
            " reference in the model's type: its formulas are evaluated in high precision anyway"
        )


def _alike(fast: dict[str, Any], plain: dict[str, Any]) -> list[str]:
    return [path for path in plain if path in fast and fast[path].shape == plain[path].shape]


class Weights:
    def __init__(self, model: Any, reference: Any, backward: bool) -> None:
        fast, plain = by_path(model.named_parameters), by_path(reference.named_parameters)
        # The path of each of the model's parameters, by its id.
        self.paths = {id(tensor): path for path, tensor in reversed(fast.items())}
        # By the path of a module, what differs in its own parameters and buffers.
        self.differences: dict[str, list[Difference]] = {}
        # What the reference computes with in place of a tensor that differs, by that one's id.
        self.stand_ins: dict[int, Any] = {}
        # By the ids of a parameter of the reference, and of one of the model's.
        self._partners: dict[int, dict[int, Partner]] = {}

        alike = _alike(fast, plain)
        _require_one_type([(fast[path], plain[path]) for path in alike])
        for path in alike:
            self._pair(plain[path], Partner(fast[path]))
            self._compare(path, fast[path], plain[path])
        if backward:
            self._compare_ties({path: (fast[path], plain[path]) for path in alike})
        paired = {id(fast[path]) for path in alike}
        for key, path in self.paths.items():
            if key not in paired:
                self._pair_by_values(fast[path], _nearest_first(path, plain))
        self._partners |= {
            id(stand_in): self._partners[key] for key, stand_in in self.stand_ins.items()
        }
        fast, plain = by_path(model.named_buffers), by_path(reference.named_buffers)
        for path in _alike(fast, plain):
            self._compare(path, fast[path], plain[path])

    def partners_of(self, plain: Any) -> list[Partner]:
        """There are several if the model has untied it, or keeps a fused copy too."""
        return list(self._partners.get(id(plain), {}).values())

    def _add(self, path: str, difference: Difference) -> None:
        self.differences.setdefault(path.rpartition(".")[0] or ROOT, []).append(difference)

    def _compare_ties(self, pairs: dict[str, tuple[Any, Any]]) -> None:
        """Each use of a weight may have the right gradient, and they still be added wrongly."""
        first_paths: list[dict[int, str]] = [{}, {}]
        for path, pair in pairs.items():
            fast, plain = (
                seen.setdefault(id(tensor), path)
                for seen, tensor in zip(first_paths, pair, strict=True)
            )
            if fast != plain:
                other, where = (plain, "reference") if plain != path else (fast, "model")
                name = path.rpartition(".")[2]
                text = f"{name} is tied to {other} only in the {where}, so their gradients differ"
                self._add(path, Difference(f"the tie of {name}", text))

    def _compare(self, path: str, fast: Any, plain: Any) -> None:
        if difference := _difference(path.rpartition(".")[2], fast, plain):
            self._add(path, difference)
            self.stand_ins[id(plain)] = fast.detach().to(plain).requires_grad_(plain.requires_grad)

    def _pair(self, plain: Any, partner: Partner) -> None:
        self._partners.setdefault(id(plain), {})[id(partner.parameter)] = partner

    def _pair_by_values(self, fast: Any, candidates: list[Any]) -> None:
        """For a parameter that has been moved, renamed, transposed, or fused from several."""
        candidates = [plain for plain in candidates if plain.numel() > 0]
        blocks = _blocks_of(fast, candidates, False)
        if not blocks and fast.dim() > 1:
            blocks = _blocks_of(fast, candidates, True)
        for plain, partner in blocks:
            self._pair(plain, partner)
