"""Keeps a run's tensors in a temporary file, so that memory holds only those in use."""

import hashlib
import os
import tempfile
import weakref
from dataclasses import dataclass
from typing import Any

import torch


@dataclass(frozen=True, eq=False)
class Stored:
    """The values of a tensor. In one store, tensors with the same bits have the same object."""

    store: "Store"
    offset: int
    dtype: Any
    shape: tuple[int, ...]
    digest: bytes

    def is_equal_to(self, tensor: Any) -> bool:
        """A kernel may write to a tensor without PyTorch's knowledge, so only the bits tell."""
        return _key_of(_dense(tensor)) == (self.dtype, self.shape, self.digest)

    def load(self) -> Any:
        """A new dense tensor on the host."""
        tensor = torch.empty(self.shape, dtype=self.dtype, device="cpu")
        self.store.file.seek(self.offset)
        self.store.file.readinto(_bytes_of(tensor))
        return tensor


@dataclass(eq=False)
class Slot:
    """One tensor where it enters or leaves a call, and the gradient that came back through it."""

    values: Stored
    requires_grad: bool = False
    gradient: Stored | None = None

    @property
    def is_float(self) -> bool:
        return bool(self.values.dtype.is_floating_point)


def _bytes_of(dense: Any) -> Any:
    return dense.view(-1).view(torch.uint8).numpy() if dense.numel() > 0 else bytearray()


def _dense(tensor: Any) -> Any:
    on_host = tensor.detach().cpu().resolve_conj()
    is_dense = on_host.numel() > 1 and on_host.is_contiguous()
    return on_host if is_dense else on_host.clone(memory_format=torch.contiguous_format)


def _key_of(dense: Any) -> tuple[Any, tuple[int, ...], bytes]:
    return dense.dtype, tuple(dense.shape), hashlib.sha256(_bytes_of(dense)).digest()


class Store:
    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self.file.close)
        self._known: dict[object, Stored] = {}

    def put(self, tensor: Any) -> Stored:
        dense = _dense(tensor)
        key = _key_of(dense)
        if key not in self._known:
            offset = self.file.seek(0, os.SEEK_END)
            self.file.write(_bytes_of(dense))
            self._known[key] = Stored(self, offset, *key)
        return self._known[key]

    def slot_for(self, tensor: Any) -> Slot | None:
        """None for a sparse, nested or quantised tensor."""
        if tensor.layout != torch.strided or tensor.is_nested or tensor.is_quantized:
            return None
        return Slot(self.put(tensor), tensor.requires_grad)
