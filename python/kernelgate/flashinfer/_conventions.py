"""Valid values for a definition's inputs, from what FlashInfer calls them.

A definition gives only shapes and types. It does not say that offsets rise, or that a page table
points into the cache.
"""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any

import torch

from .._core import Error
from ._definition import Argument, TraceDefinition

Sizes = dict[str, int]

_USUAL_NUMBERS = {
    "eps": 1e-6,
    "epsilon": 1e-6,
    "local_expert_offset": 0,
    "block_size": 16,
    "top_k": 8,
    "top_p": 0.9,
    "min_p": 0.1,
}
# Past this prime, random values repeat, since to draw them all would take longer than the case.
_MOST_DRAWN = 16_777_213


def _repeated(draw: Callable[[int], Any], shape: list[int]) -> Any:
    count = math.prod(shape)
    block = draw(min(count, _MOST_DRAWN))
    return (block.repeat(count // _MOST_DRAWN + 1) if count > _MOST_DRAWN else block)[:count].view(
        shape
    )


def random_tensor(argument: Argument, sizes: Mapping[str, int]) -> Any:
    """As a workload's `random` is: normal numbers, or any bits."""
    shape, dtype = argument.shape(sizes), argument.dtype or torch.float32
    if dtype == torch.bool:
        return torch.rand(shape) < 0.5
    if dtype.is_floating_point and dtype != torch.float4_e2m1fn_x2:
        return _repeated(lambda count: torch.randn(count).to(dtype), shape)
    size = dtype.itemsize
    return _repeated(
        lambda n: torch.randint(256, (n * size,), dtype=torch.uint8).view(dtype), shape
    )


def _split(total: int, parts: int) -> Any:
    """Random sizes, some of which may be 0."""
    cuts = torch.randint(total + 1, (parts - 1,)).sort().values
    return torch.cat([cuts, torch.tensor([total])]).diff(prepend=torch.zeros(1, dtype=torch.int64))


def _offsets(lengths: Any) -> Any:
    return torch.cat([lengths.new_zeros(1), lengths.cumsum(0)])


class Conventions:
    """Draws one case. It raises any of `sizes` that is too small for what it has drawn."""

    def __init__(self, definition: TraceDefinition, sizes: Sizes) -> None:
        self._definition = definition
        self._sizes = sizes
        self._inputs = {argument.name: argument for argument in definition.inputs}
        self._page_size = sizes.get("page_size", 1)
        self._query_lengths: Any = 0

    def _at_least(self, pattern: str, size: int) -> int:
        """Raises the first axis of such a name, and gives its size."""
        axis = next((name for name in self._sizes if re.fullmatch(pattern, name)), None)
        if axis is None:
            raise Error(f"it has no axis such as {pattern.partition('|')[0]}")
        if axis in self._definition.variables:
            self._sizes[axis] = max(self._sizes[axis], size)
        return self._sizes[axis]

    def _axis_ended_by(self, offsets: Argument, is_of_keys: bool) -> str:
        for constraint in self._definition.constraints:
            if found := re.match(rf"(\w+) == {offsets.name}\[-1\]", constraint):
                return found[1]
        names = ["kv_indices", "k"] if is_of_keys else []
        rows = next(
            (self._inputs[n] for n in names if n in self._inputs), self._definition.inputs[0]
        )
        return (rows.axes or ("",))[0]

    def _segments(self, argument: Argument, shape: list[int]) -> Any:
        """Each sequence has at least as many keys as queries, as causal attention needs."""
        is_of_keys = bool(re.search("^kv_|_k$", argument.name))
        axis = self._axis_ended_by(argument, is_of_keys)
        lengths = _split(self._sizes[axis], shape[0] - 1)
        if is_of_keys:
            # The last page may hold a single key.
            lengths += (self._query_lengths + 2 * self._page_size - 2) // self._page_size
            self._sizes[axis] = int(lengths.sum())
        else:
            self._query_lengths = lengths
        return _offsets(lengths)

    def _pages(self, shape: list[int]) -> Any:
        """All different, and never all of the cache."""
        count = math.prod(shape)
        return torch.randperm(self._at_least("num_pages", count + 1))[:count].view(shape)

    def _sparse(self, shape: list[int]) -> Any:
        tokens = self._at_least("num_pages", 1) * self._page_size
        chosen = torch.rand(shape[0], max(tokens, shape[1])).argsort()
        chosen = chosen.gather(1, (chosen >= tokens).byte().argsort(stable=True))[:, : shape[1]]
        counts = torch.randint(1, min(tokens, shape[1]) + 1, (shape[0], 1))
        return chosen.masked_fill(torch.arange(shape[1]) >= counts, -1)

    def _experts(self, shape: list[int]) -> Any:
        """Some operators take each expert in the upper 16 bits, over its weight in bf16."""
        top = torch.rand(shape[0], self._at_least("num_experts|num_local_experts", 1)).topk(
            shape[1]
        )
        if ">> 16" not in self._definition.source:
            return top.indices
        return top.indices << 16 | top.values.softmax(-1).bfloat16().view(torch.int16)

    def _longest_sequence(self) -> int:
        tables = [a for name, a in self._inputs.items() if name.endswith(("table", "tables"))]
        return tables[0].shape(self._sizes)[-1] * self._page_size if tables else 64

    def _integers(self, argument: Argument) -> Any:
        shape, sizes = argument.shape(self._sizes), self._sizes
        rules: dict[str, Callable[[], Any]] = {
            r".*indptr|cu_seqlens.*": lambda: self._segments(argument, shape),
            r"kv_indices|(block|page)_tables?": lambda: self._pages(shape),
            r".*last_page_len": lambda: torch.randint(1, self._page_size + 1, shape),
            r"seq_lens": lambda: torch.randint(1, self._longest_sequence() + 1, shape),
            r"sparse_indices": lambda: self._sparse(shape),
            r".*state.*_indices": lambda: torch.randperm(
                self._at_least("pool_size|state_cache_size|num_.*slots", shape[0] + 1)
            )[: shape[0]],
            r"topk_ids": lambda: self._experts(shape),
            r"positions|pos_ids|offsets": lambda: torch.randint(
                sizes.get("max_seq_len", 4096), shape
            ),
            r"top_k": lambda: torch.randint(1, 64, shape),
        }
        for pattern, draw in rules.items():
            if re.fullmatch(pattern, argument.name):
                return draw().to(argument.dtype or torch.int32)
        if argument.dtype in (torch.int32, torch.int64):
            raise Error("its name does not say which values are valid")
        return None

    def _floats(self, argument: Argument) -> Any:
        values = random_tensor(argument, self._sizes)
        if values.dtype == torch.float4_e2m1fn_x2 or not values.is_floating_point():
            return values
        if argument.name.endswith("probs"):
            return values.float().softmax(-1).to(values.dtype)
        if re.search("scale|top_p", argument.name):
            return (0.25 + 0.75 * torch.rand(values.shape)).to(values.dtype)
        return values

    def _number(self, argument: Argument) -> Any:
        name = argument.name
        if name in self._sizes:
            return self._sizes[name]
        if name in _USUAL_NUMBERS:
            return _USUAL_NUMBERS[name]
        if argument.dtype is not None and argument.dtype.is_floating_point:
            width = [1, *self._definition.inputs[0].shape(self._sizes)][-1]
            usual = width**-0.5 if name in ("scale", "sm_scale", "softmax_scale") else 1.0
            # A solution must not assume the usual value.
            return float(usual * (0.5 + torch.rand(())))
        if argument.dtype == torch.bool:
            return True
        if name == "max_seq_len":
            return self._longest_sequence()
        if name.endswith("dtype"):
            return self._definition.outputs[0].dtype
        raise Error("its name does not say which values are valid")

    def draw(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Every input but the `given`. Integers come first, since they may raise the sizes."""
        values = dict(given)
        wanted = [a for a in self._definition.inputs if a.name not in given]
        needed = list(filter(self._definition.is_needed, wanted))
        # The offsets of queries decide those of keys, which decide the count of pages.
        needed.sort(key=lambda a: (not re.search("indptr|cu_seqlens", a.name), "kv_" in a.name))
        for argument in needed:
            try:
                values[argument.name] = (
                    self._number(argument) if argument.axes is None else self._integers(argument)
                )
            except Error as error:
                raise Error(f"{argument.name} needs a workload, as {error}") from None
        for argument in needed:
            if values[argument.name] is None:
                values[argument.name] = self._floats(argument)
        return {argument.name: values.get(argument.name) for argument in self._definition.inputs}
