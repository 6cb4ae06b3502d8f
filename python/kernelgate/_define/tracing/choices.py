"""Settles the choices that a reference's Python goes on to read, such as a router's experts.

A choice is *open* if a sound kernel may make it otherwise. A trace takes alternative 0, the exact
choice. Further traces take the others, to find out which output elements depend on it.
"""

from dataclasses import dataclass
from typing import Any

import torch

from ..._core import Error
from .lower_sorting import SortRequest

_MOST_ALTERNATIVES = 7
_TOO_OPEN = "too many of its keys tie, or nearly, to tell which elements depend on the choice"


@dataclass
class Settled:
    values: Any
    # How many other alternatives it takes to show all that depends on it.
    others: int = 0


def settled_elements(values: Any, reach: Any, dtype: Any, alternative: int) -> Settled:
    """For a comparison, a rounding, or a number that is read as it is."""
    is_open = reach > 0
    if not is_open.any():
        return Settled(values.to(dtype) if not dtype.is_floating_point else values)
    if dtype == torch.bool:
        return Settled(values.bool() ^ (is_open & (alternative > 0)), 1)
    if not reach.isfinite().all():
        raise Error("Python reads a value of which nothing is known")
    moved = values + (0 if alternative == 0 else reach if alternative % 2 else -reach)
    return Settled(moved if dtype.is_floating_point else moved.to(dtype), 2)


class Keys:
    """The rows that a sort takes `count` elements from, largest first."""

    def __init__(self, values: Any, reach: Any, count: int, request: SortRequest) -> None:
        values = values if request.is_descending else -values
        self._low = (values - reach).nan_to_num(-torch.inf, torch.inf, -torch.inf)
        self._high = (values + reach).nan_to_num(torch.inf, torch.inf, -torch.inf)
        self._order = values.argsort(dim=-1, descending=True, stable=True)
        self._count = count
        self._request = request

    def _may_precede(self, high: Any, low: Any) -> Any:
        return high >= low if self._request.are_ties_open else high > low

    def settled(self, alternative: int) -> Settled:
        """An alternative rotates each cluster of keys that may swap with their neighbours."""
        order, count = self._order, self._count
        length = order.shape[-1]
        least = self._low.gather(-1, order).cummin(-1).values
        most = self._high.gather(-1, order).flip(-1).cummax(-1).values.flip(-1)
        is_linked = self._may_precede(most[:, 1:], least[:, :-1])
        edge = is_linked.new_zeros(len(order), 1)
        places = torch.arange(length).expand_as(order)
        first = places.masked_fill(torch.cat([edge, is_linked], -1), 0).cummax(-1).values
        last = places.masked_fill(torch.cat([is_linked, edge], -1), length)
        size = last.flip(-1).cummin(-1).values.flip(-1) - first + 1
        # In turn, each member of a cluster must cross the end of the chosen ones. A whole sort may
        # be cut anywhere.
        inside = count - first
        step = torch.minimum(inside, size - inside).clamp(min=1)
        turns = (size - 1) // step
        is_whole_inside = (size <= inside) & (count < length)
        is_masked = most == -torch.inf
        turns = torch.where(is_whole_inside | is_masked, turns.clamp(max=1), turns)
        if alternative > 0:
            shift = (1 + (alternative - 1) % turns.clamp(min=1)) * step
            order = order.gather(-1, first + (places - first + shift) % size)
        return Settled(order[:, :count], int(turns[:, :count].max()))

    def followed(self, proposed: Any) -> Any:
        """The kernel's indices in each row where they are sound, and the exact ones elsewhere.

        It may have only the first few, and then the rest follow in their exact order.
        """
        order = self._order
        exact = order[:, : proposed.shape[-1]]
        chosen = proposed.clamp(0, order.shape[-1] - 1)
        is_valid = (chosen == proposed).all(-1) & (chosen.sort().values.diff() != 0).all(-1)
        others = self._low.scatter(-1, chosen, -torch.inf).amax(-1, keepdim=True)
        if self._request.is_sorted:
            later = self._low.gather(-1, chosen).flip(-1).cummax(-1).values.flip(-1)
            others = torch.maximum(others, later)
        is_sound = is_valid & (self._high.gather(-1, chosen) >= others).all(-1)
        if not self._request.are_ties_open:
            # The first of equal keys wins, so only an error can excuse another order.
            is_sound &= (self._high > self._low).any(-1)
        self._require_telling(exact)
        first = torch.where(is_sound[:, None], chosen, exact)
        is_left = torch.ones_like(order, dtype=torch.bool).scatter(-1, first, False)
        rest = order[is_left.gather(-1, order)].view(len(order), order.shape[-1] - first.shape[-1])
        return torch.cat([first, rest], -1)[:, : self._count]

    def _require_telling(self, exact: Any) -> None:
        """Where the keys' errors admit almost any choice, following the kernel proves nothing."""
        bar = self._low.gather(-1, exact).amin(-1, keepdim=True)
        rivals = (self._high > bar).sum(-1) - exact.shape[-1]
        outside = self._order.shape[-1] - exact.shape[-1]
        if outside > 0 and 2 * (2 * rivals > max(outside, 2)).sum() > len(exact):
            raise Error(_TOO_OPEN)


def require_few(others: int) -> None:
    if others > _MOST_ALTERNATIVES:
        raise Error(_TOO_OPEN)


def slack_between(values: Any, reach: Any, alternatives: list[Any]) -> Any:
    """The error to add to each element. It is infinite where an alternative is far from it."""
    slack = torch.zeros_like(values)
    for other in alternatives:
        if other.shape != values.shape:
            raise Error("the shape of a result depends on a near tie")
        is_same = (other == values) | (other.isnan() & values.isnan())
        apart = (other - values).abs().nan_to_num(torch.inf, torch.inf)
        # The evaluation's own roundings differ with the shapes of its products.
        slack = slack.maximum(apart.masked_fill(is_same | (apart < reach * 2**-20), 0))
    return torch.where(slack <= 4 * reach, 2 * slack, torch.inf).float()
