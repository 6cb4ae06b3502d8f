"""Stand-ins for the modules of torch.nn, with the same constructors and state."""

from torch import Tensor, nn

from . import _functions
from ._autocast import autocast_input


class LayerNorm(nn.LayerNorm):
    def forward(self, input: Tensor) -> Tensor:
        return _functions.layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)


class RMSNorm(nn.RMSNorm):
    def forward(self, x: Tensor) -> Tensor:
        return _functions.rms_norm(x, self.normalized_shape, self.weight, self.eps)


class Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        return _functions.dropout(input, self.p, self.training, self.inplace)


class GELU(nn.GELU):
    def forward(self, input: Tensor) -> Tensor:
        return _functions.gelu(input, self.approximate)


class _GELUWithPow(GELU):
    """For a GELU that is written with torch.pow, from which autocast may give it its type."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(autocast_input("pow", input))


class SwiGLU(nn.Module):
    def forward(self, gate: Tensor, up: Tensor) -> Tensor:
        return _functions.swiglu(gate, up)


_STAND_INS = {nn.LayerNorm: LayerNorm, nn.RMSNorm: RMSNorm, nn.Dropout: Dropout, nn.GELU: GELU}
_KERNELS = {
    nn.LayerNorm: "layer_norm",
    nn.RMSNorm: "rms_norm",
    nn.Dropout: "dropout",
    nn.GELU: "gelu",
}

# The GELUs of the package transformers, each with its stand-in and the approximation it computes.
_TRANSFORMERS_GELUS = {
    "GELUActivation": (GELU, "none"),
    "NewGELUActivation": (_GELUWithPow, "tanh"),
    "AccurateGELUActivation": (_GELUWithPow, "tanh"),
    "GELUTanh": (GELU, "tanh"),
    "PytorchGELUTanh": (GELU, "tanh"),
}


def use_stand_in(module: nn.Module) -> None:
    kind = type(module)
    if kind in _STAND_INS:
        module.__class__ = _STAND_INS[kind]
        return
    module.__class__, module.approximate = _TRANSFORMERS_GELUS[kind.__name__]
    if getattr(getattr(module, "act", None), "__name__", "") == "_gelu_tanh_python":
        module.__class__ = _GELUWithPow


def stand_in_kernel(kind: type) -> str | None:
    """The kernel of the stand-in for exactly this class, if it has one."""
    if kind.__module__ == "transformers.activations" and kind.__name__ in _TRANSFORMERS_GELUS:
        return "gelu"
    return _KERNELS.get(kind)
