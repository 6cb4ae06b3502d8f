"""Sizes at which a problem can be judged in seconds."""

import math
from collections.abc import Iterable, Iterator, Sequence

from ._measuring import Measures, measure
from ._problem import load_problem
from ._source import Sizes, Source

# A smaller number is more likely a window, a stride or an axis than a size.
_SMALLEST_TO_SHRINK = 16
# No size goes below one of these while another can still be halved above it.
_FLOORS = (64, 16, 4)
# A network's batch shrinks by itself. Unless it is the rows of a matrix, it has lower floors.
_BATCH = "batch_size"
_FLOORS_OF_A_BATCH = (4, 2, 2)
# So many elements of a network's graph count as one of its inputs, outputs or weights.
_GRAPH_PER_ELEMENT = 40
# A network's size stays if to halve it would save less than this fraction of the target.
_LEAST_SAVING = 1 / 32


def _measures_if_it_runs(source: Source, sizes: Sizes) -> Measures:
    try:
        return measure(load_problem(source, sizes))
    except (RuntimeError, ValueError, AssertionError, LookupError, ArithmeticError):
        # A window no longer fits, or a group no longer divides.
        return Measures(elements=math.inf)


def _unchanged(numbers: Iterable[int]) -> dict[int | str, int]:
    return {number: number for number in sorted(numbers) if number >= _SMALLEST_TO_SHRINK}


def _half(size: int) -> int:
    return size // 2 | size % 2


def _for_an_operator(source: Source, cost: float, most_elements: float) -> Sizes:
    sizes = _unchanged(source.numbers())
    for floor in _FLOORS:
        before = math.inf
        while cost < before:
            before = cost
            for original in sizes:
                half = _half(sizes[original])
                if cost <= most_elements or half < floor or half in sizes.values():
                    continue
                smaller = _measures_if_it_runs(source, sizes | {original: half}).elements
                if smaller < cost:
                    sizes[original], cost = half, smaller
    return sizes


def _halves(size: int, floor: int, keeps_odd: bool = True) -> Iterator[int]:
    while (size := _half(size) if keeps_odd else size // 2) >= floor:
        yield size


def _with_one_halved(sizes: Sizes, key: int | str, floor: int) -> Sequence[Sizes]:
    """Gives nothing if that size is at its floor. A half that another size has is halved again."""
    halves = _halves(sizes[key], floor, keeps_odd=key != _BATCH)
    return [{**sizes, key: half} for half in halves if half not in sizes.values()][:1]


def _halvings(sizes: Sizes, key: int | str, floor: int) -> Iterator[Sizes]:
    """What to try, in order, to make that size smaller."""
    for halved in _with_one_halved(sizes, key, floor):
        yield halved
        # Another size may be a count of its groups, or a multiple of it.
        for other in sizes:
            if other not in (key, _BATCH):
                yield from _with_one_halved(halved, other, _FLOORS[-1])
        # An image of 112 may not go through five strides at 56, and does at 64.
        power = 1 << halved[key].bit_length()
        if power < sizes[key] and sizes[key] % 2 == 0 and power not in sizes.values():
            yield {**sizes, key: power}


def _cost_of_a_network(measures: Measures) -> float:
    return measures.elements + measures.graph / _GRAPH_PER_ELEMENT


class _Network:
    """Its fixed weights may be over the target, so it also stops before it would get thinner."""

    def __init__(self, source: Source, measures: Measures, most_elements: float) -> None:
        self._source, self._measures, self._most = source, measures, most_elements
        batch = source.value_of(_BATCH)
        self._sizes: dict[int | str, int] = {_BATCH: batch} if batch else {}
        self._sizes |= _unchanged(source.numbers(self._sizes) | source.numbers_in_functions())
        self._originals = dict(self._sizes)
        # The sizes that may yet be worth halving.
        self._movable = list(self._sizes)

    def shrunk_sizes(self) -> Sizes:
        batch_floors = _FLOORS if self._measures.takes_a_matrix else _FLOORS_OF_A_BATCH
        for floor, batch_floor in zip(_FLOORS, batch_floors, strict=True):
            before = None
            while self._sizes != before:
                before = dict(self._sizes)
                for key in self._movable.copy():
                    if _cost_of_a_network(self._measures) > self._most:
                        self._halve(key, batch_floor if key == _BATCH else floor)
        for key in sorted(self._sizes, key=self._sizes.__getitem__) * 2:
            self._regrow(key)
        return self._sizes

    def _measured(self, sizes: Sizes) -> Measures | None:
        found = _measures_if_it_runs(self._source, sizes)
        is_sound = found.elements < math.inf and found.thinness <= self._measures.thinness
        return found if is_sound else None

    def _halve(self, key: int | str, floor: int) -> None:
        trials = list(_halvings(self._sizes, key, floor))
        for sizes in trials:
            if found := self._measured(sizes):
                saving = _cost_of_a_network(self._measures) - _cost_of_a_network(found)
                if saving >= _LEAST_SAVING * self._most:
                    self._sizes, self._measures = dict(sizes), found
                elif saving >= 0:
                    # It will save no more once the other sizes are smaller.
                    self._movable.remove(key)
                return
        if trials:
            self._movable.remove(key)
            self._untie(key)

    def _untie(self, key: int | str) -> None:
        """A height that cannot shrink need not hold back a count of channels that equals it."""
        names = self._source.names_of([key]) if isinstance(key, int) else []
        for name in names if len(names) > 1 else ():
            if name not in self._sizes and self._source.value_of(name) == key:
                self._sizes[name], self._originals[name] = self._sizes[key], self._originals[key]
                self._movable.append(name)

    def _regrow(self, key: int | str) -> None:
        """A size may have gone under the usual floor while another one was to blame."""
        if key == _BATCH or self._sizes[key] >= _SMALLEST_TO_SHRINK:
            return
        larger = set(_halves(self._originals[key], self._sizes[key])) - set(self._sizes.values())
        if size := min(larger, default=0):
            found = self._measured(self._sizes | {key: size})
            if found and _cost_of_a_network(found) <= self._most:
                self._sizes[key], self._measures = size, found


def shrunk_sizes(source: Source, most_elements: float) -> Sizes:
    """Halves each size in turn, since a solution may rely on its factors. Different sizes stay
    different, and as a rule equal ones stay equal and odd ones odd."""
    measures = measure(load_problem(source, {}))
    if measures.is_network:
        sizes = _Network(source, measures, most_elements).shrunk_sizes()
    else:
        sizes = _for_an_operator(source, measures.elements, most_elements)
    return {key: size for key, size in sizes.items() if size != key}
