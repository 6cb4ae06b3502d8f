"""kernelgate.torch's AdamW on two ranks. The test runs this file as a program."""

import math
import os
import sys

import pytest


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it forks, and uses the interface lo")
def test_adamw_is_right_or_raises_on_two_ranks(torch, run):
    result = run("python", __file__)
    assert result.returncode == 0, result.stderr


def linear():
    model = torch.nn.Linear(4, 1)
    for param in model.parameters():
        torch.nn.init.ones_(param)
    return model


def backward(model):
    """The gradients are [2, 2, 0, 4] and [1], whose norm is 5."""
    model(torch.tensor([2.0, 2, 0, 4])).sum().backward()
    return model


def fsdp(**options):
    return FullyShardedDataParallel(linear(), device_id=torch.device("cpu"), **options)


def check_replicated_gradients_are_clipped():
    whole = [
        fsdp(sharding_strategy=ShardingStrategy.NO_SHARD, use_orig_params=original)
        for original in (False, True)
    ]
    for model in (torch.nn.parallel.DistributedDataParallel(linear()), *whole):
        optimizer = kt.AdamW(backward(model).parameters(), max_grad_norm=1.0)
        optimizer.step()
        assert optimizer.grad_norm.item() == pytest.approx(5)


def check_fsdp_must_do_the_clipping(**options):
    ours, theirs = (backward(fsdp(**options)) for _ in range(2))
    with pytest.raises(RuntimeError, match="FSDP model's clip_grad_norm_"):
        kt.AdamW(ours.parameters(), max_grad_norm=1.0).step()
    for model, kind in ((ours, kt.AdamW), (theirs, torch.optim.AdamW)):
        assert model.clip_grad_norm_(1.0).item() == pytest.approx(5)
        kind(model.parameters(), lr=0.1, eps=1.0).step()
    torch.testing.assert_close(list(ours.parameters()), list(theirs.parameters()))


def check_an_overflow_on_one_rank_skips_the_step_on_both(**options):
    model, scaler = fsdp(**options), ShardedGradScaler("cpu", init_scale=4.0)
    optimizer = kt.AdamW(model.parameters())
    scaler.scale(model(torch.tensor([math.inf, 1, 1, 1])).sum()).backward()
    scaler.step(optimizer)
    scaler.update()
    assert scaler.get_scale() == 2
    assert all(torch.isin(param, torch.tensor([0, 1])).all() for param in model.parameters())


def check_other_sharding_is_refused():
    model = backward(fully_shard(linear(), mesh=init_device_mesh("cpu", (2,))))
    with pytest.raises(RuntimeError, match="no distributed tensors"):
        kt.AdamW(model.parameters(), max_grad_norm=1.0).step()
    params = backward(linear()).parameters()
    with pytest.raises(RuntimeError, match="ZeroRedundancyOptimizer"):
        ZeroRedundancyOptimizer(params, kt.AdamW, max_grad_norm=1.0).step()


def check_on(rank):
    store = torch.distributed.FileStore("store", 2)
    torch.distributed.init_process_group("gloo", store=store, rank=rank, world_size=2)
    check_replicated_gradients_are_clipped()
    for original in (False, True):
        for strategy in (ShardingStrategy.FULL_SHARD, ShardingStrategy.SHARD_GRAD_OP):
            check_fsdp_must_do_the_clipping(use_orig_params=original, sharding_strategy=strategy)
        check_an_overflow_on_one_rank_skips_the_step_on_both(use_orig_params=original)
    check_other_sharding_is_refused()
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    import kernelgate.torch as kt
    import torch
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import FullyShardedDataParallel, ShardingStrategy, fully_shard
    from torch.distributed.fsdp.sharded_grad_scaler import ShardedGradScaler
    from torch.distributed.optim import ZeroRedundancyOptimizer

    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.multiprocessing.start_processes(check_on, nprocs=2, start_method="fork")
