"""With a mock of PyTorch's current GPU, and of the engine."""

import contextlib

import kernelgate
import pytest
from kernelgate import _core


def doubled(x):
    return 2 * x


@pytest.mark.parametrize("isolate", [False, True])
def test_the_engine_runs_while_the_chosen_gpu_is_current(torch, monkeypatch, isolate):
    current = [0]

    @contextlib.contextmanager
    def device(gpu):
        current.append(gpu)
        try:
            yield
        finally:
            current.pop()

    def engine(*_):
        raise InterruptedError(f"on GPU {current[-1]}")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "device", device)
    monkeypatch.setattr(_core, "run", engine)
    options = {"framework": "torch", "isolate": isolate}
    for chosen, gpu in (("cuda", 0), ("cuda:1", 1), (torch.device("cuda", 1), 1)):
        with pytest.raises(InterruptedError, match=f"on GPU {gpu}"):
            kernelgate.verify(doubled, "scale", device=chosen, **options)
        assert current == [0]
    with pytest.raises(kernelgate.Error, match="no GPU 2 among PyTorch's 2"):
        kernelgate.verify(doubled, "scale", device="cuda:2", **options)
