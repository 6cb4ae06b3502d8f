"""What a test usually is: assert_close against the reference, on normal data of a few shapes."""

from collections.abc import Callable, Mapping

import torch

from .._call.torch.autograd import gradients_of
from .._core import long_name
from .._define.inputs import Extent, InputSpec
from .._define.interface import Interface
from ._suite import Tensor

# The first of several dimensions, and the others.
SIZES = ((16, 64), (32, 256), (64, 1024))


def _normal(spec: InputSpec, sizes: Mapping[str, int], dtype: str) -> Tensor:
    kind, shape = getattr(torch, long_name(spec.dtype or dtype)), spec.shape(sizes)
    if kind.is_floating_point:
        return (torch.randn(shape).abs() if spec.given.range else torch.randn(shape)).to(kind)
    low, high = (Extent(str(end)).at(sizes) for end in spec.given.range or (0, 2))
    return torch.randint(low, high, shape).to(kind)


def _outputs(
    function: Callable[..., object], interface: Interface, given: Mapping[str, Tensor]
) -> dict[str, Tensor]:
    inputs = {
        name: tensor.clone().requires_grad_(name in interface.backward)
        for name, tensor in given.items()
    }
    attributes = {attribute.name: attribute.values[0] for attribute in interface.attributes}
    results = interface.name_results(interface.call(function, inputs, attributes))
    if interface.backward:
        generator = torch.Generator().manual_seed(0)
        upstream = {
            name: torch.empty_like(result).normal_(generator=generator)
            for name, result in results.items()
        }
        results |= gradients_of(results, upstream, inputs, interface.backward)
    return results | inputs


def fails_usual_test(kernel: Callable[..., object], interface: Interface, seed: int) -> bool:
    torch.manual_seed(seed)
    for dtype in interface.usual_dtypes:
        for first, others in SIZES:
            sizes = {dim.name: dim.rounded_up(others) for dim in interface.dimensions}
            if len(sizes) > 1:
                sizes[interface.dimensions[0].name] = first
            inputs = {spec.name: _normal(spec, sizes, dtype) for spec in interface.inputs}
            got, expected = (
                _outputs(function, interface, inputs) for function in (kernel, interface.reference)
            )
            try:
                torch.testing.assert_close(got, expected)
            except AssertionError:
                return True
    return False
