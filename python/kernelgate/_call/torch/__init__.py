"""PyTorch's kernels as they are written: its callables, its allocations and its compiler."""
