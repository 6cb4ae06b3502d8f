"""Estimates what a case costs at sizes that have not been traced."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ..._core import Error
from ..inputs import Dimension

# Each size of such a list will be run, and may stand for anything, as a workload's number does.
_LONGEST_LIST = 256


class CostModel:
    """It measures how each part of the cost grows as one dimension at a time doubles."""

    def __init__(
        self,
        measure: Callable[[Mapping[str, int]], Sequence[float]],
        dimensions: Sequence[Dimension],
        usual: Mapping[str, int],
    ) -> None:
        self._measure = measure
        self._dimensions = dimensions
        self._usual = usual
        self._known: dict[tuple[int, ...], np.ndarray] = {}

    def _measured(self, sizes: Mapping[str, int]) -> np.ndarray:
        key = tuple(sizes[dim.name] for dim in self._dimensions)
        if key not in self._known:
            self._known[key] = np.maximum(self._measure(sizes), 1)
        return self._known[key]

    def _growth(self, dim: Dimension, size: int) -> np.ndarray | float:
        usual = self._usual[dim.name]
        other = dim.rounded_up(2 * usual)
        if other == usual or 0 < len(dim.sizes) <= _LONGEST_LIST:
            other = size
        try:
            ratio = self._measured({**self._usual, dim.name: other}) / self._measured(self._usual)
        except Error:
            return size / usual
        # A straight line through the two, or a power of the size where that is steeper.
        line = 1 + (ratio - 1) * (size - usual) / (other - usual)
        power = (size / usual) ** np.clip(np.log(ratio) / np.log(other / usual), 0, 2)
        growth: np.ndarray = ratio if other == size else np.maximum(line, power)
        return growth

    def estimate(self, sizes: Mapping[str, int]) -> np.ndarray:
        parts = self._measured(self._usual)
        for dim in self._dimensions:
            if sizes[dim.name] != self._usual[dim.name]:
                parts = parts * self._growth(dim, sizes[dim.name])
        return parts
