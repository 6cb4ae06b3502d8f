"""Stand-ins for the modules of torch.nn, with the same constructors and state."""

from torch import Tensor, nn

from . import _functions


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


class SwiGLU(nn.Module):
    def forward(self, gate: Tensor, up: Tensor) -> Tensor:
        return _functions.swiglu(gate, up)


_STAND_INS = {nn.LayerNorm: LayerNorm, nn.RMSNorm: RMSNorm, nn.Dropout: Dropout, nn.GELU: GELU}

# The GELUs of the package transformers, each with the approximation that it computes.
_TRANSFORMERS_GELUS = {
    "GELUActivation": "none",
    "NewGELUActivation": "tanh",
    "AccurateGELUActivation": "tanh",
    "GELUTanh": "tanh",
    "PytorchGELUTanh": "tanh",
}


def swap_modules(model: nn.Module) -> int:
    """Makes each of the model's modules that has a stand-in use our kernel. Returns how many.

    Parameters and hooks stay as they are. A subclass is left alone, as it may compute anything.
    """
    count = 0
    for module in model.modules():
        kind = type(module)
        if kind.__module__ == "transformers.activations" and kind.__name__ in _TRANSFORMERS_GELUS:
            module.approximate = _TRANSFORMERS_GELUS[kind.__name__]
            kind = nn.GELU
        if kind in _STAND_INS:
            module.__class__ = _STAND_INS[kind]
            count += 1
    return count
