import kernelgate
from triton_rms_norm import DEVICE, RMSNorm, reference


def test_rms_norm() -> None:
    op = kernelgate.define(reference, inputs=["M N", "N"], backward=True)
    kernelgate.assert_correct(RMSNorm.apply, op, device=DEVICE)
