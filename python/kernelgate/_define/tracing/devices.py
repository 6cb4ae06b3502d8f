"""Runs a reference on one device, whichever its code names."""

from typing import Any

import torch
from torch.overrides import TorchFunctionMode


def _is_device(value: object) -> bool:
    return isinstance(value, torch.device | str) and str(value) != "meta"


class OnDevice(TorchFunctionMode):  # type: ignore[misc]
    """A reference that was written for a GPU says `device="cuda"`, `.to("cuda")` or `.cuda()`."""

    def __init__(self, device: Any) -> None:
        super().__init__()
        self._device = torch.device(device)

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = dict(kwargs or {})
        if function is torch.Tensor.cuda:
            return args[0].to(self._device)
        if self._is_elsewhere(kwargs.get("device")):
            kwargs["device"] = self._device
        if function is torch.Tensor.to and len(args) > 1 and self._is_elsewhere(args[1]):
            args = (args[0], self._device, *args[2:])
        return function(*args, **kwargs)

    def _is_elsewhere(self, value: Any) -> bool:
        return _is_device(value) and torch.device(value).type not in ("cpu", self._device.type)
