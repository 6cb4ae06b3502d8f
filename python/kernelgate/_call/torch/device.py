"""Memory and a clock on any device that PyTorch has, for the engine to stage its tensors in."""

import itertools
import math
import time
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from ..._core import Error, Tensor, long_name

# The engine knows a block by an address that it only adds to. Each has a range of its own.
_RANGE = 2**40
_MOST_BLOCKS = 2**22
# About a millisecond, in which Python can queue a whole call.
_HOLDING_CYCLES = 2_000_000
# For a wait to return once the device is idle.
_WAKING_SECONDS = 20e-6


@dataclass(eq=False)
class _Block:
    address: int
    memory: Any


class Device:
    def __init__(self, name: str) -> None:
        try:
            self._device = torch.device(name)
            torch.zeros(1, device=self._device).cpu()
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            raise Error(f"PyTorch cannot use the device {name!r}: {cause}") from None
        self._module = torch.get_device_module(self._device)
        has_name = hasattr(self._module, "get_device_name")
        self.model: str = self._module.get_device_name(self._device) if has_name else name
        self._blocks: weakref.WeakValueDictionary[int, _Block] = weakref.WeakValueDictionary()
        self._numbers = itertools.count()

    def as_current(self) -> Any:
        is_indexed = self._device.index is not None and self._device.type != "cpu"
        return torch.accelerator.device_index(self._device.index if is_indexed else None)

    def allocate(self, size: int) -> _Block:
        numbers = (1 + number % _MOST_BLOCKS for number in self._numbers)
        number = next(number for number in numbers if number not in self._blocks)
        block = _Block(number * _RANGE, torch.empty(size, dtype=torch.uint8, device=self._device))
        self._blocks[number] = block
        return block

    def tensor_at(self, tensor: Tensor, dtype: Any = None) -> Any:
        """PyTorch's tensor on that memory. It is no view, so that it may need a gradient."""
        number, start = divmod(tensor.address, _RANGE)
        memory, dtype = (
            self._blocks[number].memory,
            dtype or getattr(torch, long_name(tensor.dtype)),
        )
        storage = memory.untyped_storage()
        return memory.new_empty(0, dtype=dtype).set_(storage, start // dtype.itemsize, tensor.shape)

    def _bytes_of(self, tensor: Tensor) -> Any:
        as_bytes = tensor.as_bytes()
        return torch.from_dlpack(as_bytes.dlpack()) if tensor.on_host else self.tensor_at(as_bytes)

    def copy(self, source: Tensor, target: Tensor) -> None:
        if math.prod(source.shape) > 0:
            self._bytes_of(target).copy_(self._bytes_of(source))

    def synchronize(self) -> None:
        """Waits for every stream."""
        self._module.synchronize()

    def probe(self, kind: str, memory: Tensor) -> None:
        """Moves each byte of `memory`, whose elements have 8 bytes."""
        words = self.tensor_at(memory).view(torch.float32)
        if kind == "read":
            words.sum()
        elif kind == "fill":
            words.fill_(1)
        elif kind == "update":
            words.neg_()
        else:
            words[: len(words) // 2].copy_(words[len(words) // 2 :])

    def time(self, work: Callable[[], object]) -> float:
        if self._device.type != "cuda":
            return sum(self._by_the_clock(work))
        on_stream = self._by_events(work)
        # What is still running once the host has queued everything is on the device for at least
        # that long. Events see only the current stream, so this shows the work of any other.
        _, waiting = self._by_the_clock(work)
        return max(on_stream, waiting - _WAKING_SECONDS)

    def _by_the_clock(self, work: Callable[[], object]) -> tuple[float, float]:
        """The seconds until it returns, and then until the device is idle."""
        self.synchronize()
        start = time.perf_counter()
        work()
        queued = time.perf_counter()
        self.synchronize()
        return queued - start, time.perf_counter() - queued

    def _by_events(self, work: Callable[[], object]) -> float:
        """The stream is held while the call is queued, so the time leaves out the launches."""
        start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        torch.cuda._sleep(_HOLDING_CYCLES)
        start.record()
        work()
        stop.record()
        stop.synchronize()
        return float(start.elapsed_time(stop)) / 1e3
