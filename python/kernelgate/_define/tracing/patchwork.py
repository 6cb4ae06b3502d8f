"""A tensor that a loop fills a piece at a time. A scatter for each piece would copy all of it."""

import bisect
import math
from typing import Any

import torch

from .graph import Node


class Patchwork:
    """Knows, for each element, which element of which piece it now holds."""

    def __init__(self, whole: Node, strides: tuple[int, ...], offset: int) -> None:
        self._offset = offset
        self._pieces: list[Node] = []
        # The elements of all pieces are numbered in turn, with a gap after each piece.
        self._starts = [0]
        self._numbers = torch.empty_strided(whole.shape, strides, dtype=torch.int64)
        self._numbers.copy_(self._added(whole))

    def _added(self, piece: Node) -> Any:
        start, count = self._starts[-1], math.prod(piece.shape)
        self._pieces.append(piece.flatten())
        self._starts.append(start + count + 1)
        return torch.arange(start, start + count).view(piece.shape)

    def _part_for(self, view: Any) -> Any:
        offset = view.storage_offset() - self._offset
        return self._numbers.as_strided(view.shape, view.stride(), offset)

    def write(self, view: Any, values: Node) -> None:
        """`view` is the reference's own tensor, which says where the values go."""
        self._part_for(view).copy_(self._added(values))

    def read(self, view: Any) -> Node:
        numbers = self._part_for(view).contiguous().flatten()
        breaks = (numbers.diff() != 1).nonzero().flatten() + 1
        if len(breaks) > 4 * len(self._pieces):
            return self._gathered(numbers).reshape(view.shape)
        firsts = [0, *breaks.tolist()]
        ends = [*firsts[1:], len(numbers)]
        runs = zip(numbers[firsts].tolist(), firsts, ends, strict=True)
        slices = [self._run(number, end - first) for number, first, end in runs]
        return _joined(slices).reshape(view.shape)

    def _run(self, number: int, count: int) -> Node:
        place = bisect.bisect_right(self._starts, number) - 1
        piece = self._pieces[place]
        if count == piece.shape[0]:
            return piece
        return piece.slice(0, number - self._starts[place], count)

    def _gathered(self, numbers: Any) -> Node:
        starts = torch.tensor(self._starts)
        places = torch.searchsorted(starts, numbers, right=True) - 1
        sizes = (starts.diff() - 1) * (places.bincount(minlength=len(self._pieces)) > 0)
        source = _joined([self._pieces[place] for place in sizes.nonzero().flatten().tolist()])
        positions = numbers - starts[places] + (sizes.cumsum(0) - sizes)[places]
        index = source.builder.leaf("table", "i64", positions.shape, positions)
        return source.then("gather", index.shape, index)


def _joined(parts: list[Node]) -> Node:
    if len(parts) == 1:
        return parts[0]
    shape = [sum(part.shape[0] for part in parts)]
    return parts[0].then("concat", shape, *parts[1:], parameters=[0])
