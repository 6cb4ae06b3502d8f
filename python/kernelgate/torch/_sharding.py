"""Recognises the parameters of which a process holds only a part."""

from collections.abc import Sequence

import torch
from torch import Tensor


def has_fsdp_shards(params: Sequence[Tensor]) -> bool:
    """For FullyShardedDataParallel, whose shards are plain tensors."""
    managed = [param for param in params if getattr(param, "_fsdp_flattened", False)]
    if not managed or torch.distributed.get_world_size() == 1:
        return False
    # The parameters of an FSDP unit share a storage, and are all sharded or all whole.
    whole = {param.untyped_storage().data_ptr() for param in managed if _is_surely_whole(param)}
    return any(param.untyped_storage().data_ptr() not in whole for param in managed)


def _is_surely_whole(param: Tensor) -> bool:
    if getattr(param, "_is_flat_param", False):
        return not hasattr(param, "_full_param_padded")
    # With use_orig_params, a shard is a vector, whatever its parameter's shape.
    return bool(param.dim() != 1)


def is_distributed(tensor: Tensor) -> bool:
    """Whether it is a DTensor, as under fully_shard and tensor parallelism, or a ShardedTensor."""
    return type(tensor).__name__ in ("DTensor", "ShardedTensor")
