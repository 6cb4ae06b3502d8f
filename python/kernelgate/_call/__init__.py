"""How a kernel is called on the tensors of NumPy, PyTorch, PaddlePaddle or JAX."""
