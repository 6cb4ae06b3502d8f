"""Guards for the tensors that a kernel's wrapper allocates, such as with torch.empty_like."""

import sys
import weakref
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch._C import DispatchKey, DispatchKeySet
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from ..verdicts import OutOfBoundsError

# As much as one program of a kernel is likely to store at once.
_BAND_BYTES = 32 << 10
_MARK = 0x5A
# Every bit set, which is a NaN in each floating-point type.
_POISON = 0xFF
# A loop may keep tensors without end.
_MOST_GUARDED = 64
_UNINITIALISED = {"empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided"}
_FILLED = {
    form.format(kind) for kind in ("zeros", "ones", "full") for form in ("{}", "{}_like", "new_{}")
} | {"clone"}
_KEYS = {"cpu": DispatchKey.CPU, "cuda": DispatchKey.CUDA}
_LIBRARY_FOLDERS = (str(Path(torch.__file__).parent), __file__)


@dataclass(eq=False)
class _Guarded:
    tensor: weakref.ref[Any]
    elements: int
    band: Any
    label: str

    def has_grown(self) -> bool:
        """A tensor that was resized has rightly grown into its band."""
        tensor = self.tensor()
        return tensor is not None and tensor.numel() != self.elements

    def is_damaged(self) -> bool:
        return any(end != _MARK for end in map(int, self.band.aminmax()))


def _users_of(tensor: Any) -> int:
    """Counts what holds its memory."""
    storage = tensor.untyped_storage()
    return int(torch._C._storage_Use_Count(storage._cdata))


_USERS_WHEN_ALONE = _users_of(torch.empty(1, device="cpu"))


def _callers_line() -> str:
    frame: Any = sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(_LIBRARY_FOLDERS):
        frame = frame.f_back
    return f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}"


def _is_plain(value: Any) -> bool:
    return (
        type(value) is torch.Tensor
        and value.device.type in _KEYS
        and value.layout == torch.strided
        and not value.is_quantized
        and not value.is_nested
    )


class GuardedAllocations(TorchDispatchMode):  # type: ignore[misc]
    """A band of known bytes follows each tensor. None comes before it, as code may rely on a new
    tensor's storage offset of 0."""

    supports_higher_order_operators = True

    def __init__(self) -> None:
        super().__init__()
        self._guarded: list[_Guarded] = []
        # The labels of those that were damaged when they were let go.
        self._damaged: list[str] = []

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        """Under any other mode, torch.compile runs its function eagerly."""
        return True

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if not isinstance(operator, torch._ops.OpOverload) or types:
            return operator(*args, **kwargs)
        if operator.namespace != "aten":
            return self._run_custom(operator, args, kwargs)
        result = operator(*args, **kwargs)
        name = operator._opname
        if operator._schema.is_mutable:
            self._guarded = [guarded for guarded in self._guarded if not guarded.has_grown()]
        if (name in _UNINITIALISED or name in _FILLED) and "out" not in kwargs:
            self._guard(result, name)
        return result

    def _run_custom(self, operator: Any, args: Any, kwargs: Any) -> Any:
        """Calls a custom operator's kernel under this mode, to guard its allocations too."""
        tensors = [arg for arg in args if isinstance(arg, torch.Tensor)]
        if not tensors or not all(
            _is_plain(tensor) and tensor.device == tensors[0].device for tensor in tensors
        ):
            return operator(*args, **kwargs)
        with self:
            return operator.redispatch(
                DispatchKeySet(_KEYS[tensors[0].device.type]), *args, **kwargs
            )

    def _guard(self, tensor: Any, factory: str) -> None:
        if not _is_plain(tensor) or tensor.numel() == 0:
            return
        self._let_go()
        if len(self._guarded) == _MOST_GUARDED:
            return
        if not tensor.is_cuda and torch.cuda.is_initialized() and tensor.is_pinned():
            return
        storage = tensor.untyped_storage()
        size = storage.nbytes()
        memory = torch.empty(size + _BAND_BYTES, dtype=torch.uint8, device=tensor.device)
        if factory in _UNINITIALISED:
            # The allocator may hand back the right result of an earlier call.
            memory[:size].fill_(_POISON)
        else:
            memory[:size].copy_(memory.new_empty(0).set_(storage))
        tensor.set_(memory.untyped_storage(), 0, tensor.shape, tensor.stride())
        label = f"the tensor from {factory} at {_callers_line()}"
        band = memory.new_empty(0).set_(memory.untyped_storage(), size, [_BAND_BYTES]).fill_(_MARK)
        self._guarded.append(_Guarded(weakref.ref(tensor), tensor.numel(), band, label))

    def _let_go(self) -> None:
        """Checks and frees those that the function has dropped, as an autotuner does its cache."""
        if torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing():
            return
        dropped = [g for g in self._guarded if _users_of(g.band) == _USERS_WHEN_ALONE]
        self._damaged += [guarded.label for guarded in dropped if guarded.is_damaged()]
        self._guarded = [guarded for guarded in self._guarded if guarded not in dropped]

    def require_whole_bands(self) -> None:
        kept = [guarded for guarded in self._guarded if not guarded.has_grown()]
        if damaged := self._damaged + [guarded.label for guarded in kept if guarded.is_damaged()]:
            raise OutOfBoundsError(f"out of bounds: a write past the end of {damaged[0]}")

    def covers(self, returned: object) -> bool:
        addresses = {guarded.band.untyped_storage().data_ptr() for guarded in self._guarded}
        return all(
            _is_plain(tensor)
            and (tensor.numel() == 0 or tensor.untyped_storage().data_ptr() in addresses)
            for tensor in tree_leaves(returned)
            if tensor is not None
        )
