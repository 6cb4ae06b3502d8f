import numpy as np, kernelgate

def layer_norm(x, scale, bias, epsilon):
    wide = x.astype(np.float64)
    y = (wide - wide.mean(-1, keepdims=True)) / np.sqrt(wide.var(-1, keepdims=True) + epsilon)
    return (y * (1 if scale is None else scale) + (0 if bias is None else bias)).astype(x.dtype)

print(kernelgate.verify(layer_norm, op="layer_norm"))
