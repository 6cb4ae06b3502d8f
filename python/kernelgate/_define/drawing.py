"""Inputs from a function of the user's, which alone knows how they depend on each other."""

import contextlib
import inspect
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from .._call.arguments import dtype_text
from .._call.conventions import is_variadic
from .._call.verdicts import describe
from .._core import Error, long_name, short_name
from .inputs import Dimension, Extent, Input, InputSpec, dimension, is_float, members_of, sizes_from

# The parameters that are not sizes.
_SUPPLIED = ("generator", "seed", "dtype", "device")
# The first of these that the user's code takes is the first dimension's ordinary size.
USUAL_SIZES = (7, 16, 32, 64, 128)


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Every global generator starts from the seed, and is then put back."""
    states = random.getstate(), np.random.get_state()
    gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
    try:
        with torch.random.fork_rng(gpus):
            torch.manual_seed(seed)
            random.seed(seed)
            np.random.seed(seed % 2**32)
            yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])


def _is_plain(value: object) -> bool:
    """A number or a list of them, which may differ from one draw to the next."""
    items = value if isinstance(value, list | tuple) else [value]
    return len(items) > 0 and all(
        isinstance(item, int | float | np.number) and not isinstance(item, bool) for item in items
    )


def _plain_type(value: Any) -> type | None:
    if not _is_plain(value):
        return None
    return type(value.item() if isinstance(value, np.number) else value)


def _tensor_of(value: Any) -> Any:
    return value.detach() if isinstance(value, torch.Tensor) else torch.from_numpy(np.array(value))


def _range_of(tensors: Sequence[Any]) -> tuple[float, float] | None:
    """Scales, decays and probabilities keep their sign, and stay under 1 if they are."""
    values = torch.cat([tensor.flatten()[: 2**20].cpu().float() for tensor in tensors])
    if values.numel() == 0 or not values.isfinite().all() or not values.any():
        return None
    if values.min() >= 0:
        return 0, 1 if values.max() <= 1 else float("inf")
    return (float("-inf"), 0) if values.max() <= 0 else None


class InputFunction:
    def __init__(
        self,
        function: Callable[..., object],
        dims: Mapping[str, object],
        name_arguments: Callable[[object], dict[str, Any]],
    ) -> None:
        """`name_arguments` gives what the function returns the names of the reference."""
        self._function = function
        self._name_arguments = name_arguments
        # If it cuts the tensors of a model's recorded call, their whole sizes.
        self.recorded_sizes: Sequence[int] = getattr(function, "recorded_sizes", ())
        self._parameters = inspect.signature(function).parameters
        # Whether any input has the type that `dtype` is given.
        self._follows_dtype = True
        sizes = {
            name: param
            for name, param in self._parameters.items()
            if name not in _SUPPLIED and not is_variadic(param)
        }
        if unknown := [name for name in dims if name not in sizes]:
            known = ", ".join(sizes) or "none"
            raise Error(f"dims has {unknown[0]!r}, but the function's sizes are {known}")
        self.dimensions: list[Dimension] = [
            dimension(name, dims.get(name))
            for name, param in sizes.items()
            if param.default is param.empty or name in dims
        ]

    @property
    def default_dtype(self) -> str | None:
        param = self._parameters.get("dtype")
        has_default = param is not None and isinstance(param.default, torch.dtype)
        return short_name(dtype_text(param.default)) if param and has_default else None

    def _call(self, sizes: Mapping[str, int], dtype: str, key: int) -> dict[str, Any]:
        seed = key % 2**63
        supplied = {
            "generator": torch.Generator().manual_seed(seed),
            "seed": seed % 2**31,
            "dtype": getattr(
                torch, long_name(dtype if self._follows_dtype else self.default_dtype or "f32")
            ),
            "device": "cpu",
        }
        arguments = {dim.name: sizes[dim.name] for dim in self.dimensions}
        arguments |= {name: value for name, value in supplied.items() if name in self._parameters}
        try:
            with seeded(seed):
                returned = self._function(**arguments)
        except Exception as error:
            cause = describe(error).replace("\n", " ")
            raise Error(f"the function that makes the inputs raised {cause}") from error
        return self._name_arguments([returned] if isinstance(returned, torch.Tensor) else returned)

    def draw(
        self, specs: Sequence[InputSpec], sizes: Mapping[str, int], dtype: str, key: int
    ) -> dict[str, Any]:
        arguments = self._call(sizes, dtype, key)
        tensors = {}
        for spec in specs:
            value = arguments.get(spec.parameter)
            if value is None:
                raise Error(f"the function that makes the inputs left out {spec.parameter}")
            tensor = _tensor_of(value if spec.member is None else value[spec.member])
            tensors[spec.name] = tensor.to(getattr(torch, long_name(spec.dtype or dtype)))
        return tensors

    def _first_draws(self, dtype: str) -> list[tuple[dict[str, int], dict[str, Any]]]:
        """One or two, at different sizes."""
        draws: list[tuple[dict[str, int], dict[str, Any]]] = []
        errors = []
        for first in USUAL_SIZES:
            sizes = sizes_from(self.dimensions, first)
            if len(draws) < 2 and all(sizes != earlier for earlier, _ in draws):
                try:
                    draws.append((sizes, self._call(sizes, dtype, 0)))
                except Error as error:
                    errors.append(error)
        if not draws:
            raise errors[0]
        return draws

    def describe(self) -> tuple[list[InputSpec], dict[str, Any]]:
        """The inputs, and the other arguments, which are the same in every case."""
        dtype = self.default_dtype or "f32"
        draws = self._first_draws(dtype)
        sizes, arguments = draws[0]
        in_other_type = arguments
        if "dtype" in self._parameters:
            in_other_type = self._call(sizes, "f32" if dtype == "bf16" else "bf16", 0)
        specs, constants = [], {}
        for parameter, value in arguments.items():
            members = members_of(parameter, value)
            if not _is_plain(value) and not all(
                isinstance(member, torch.Tensor | np.ndarray) for member in members.values()
            ):
                constants[parameter] = value
                continue
            for place, name in enumerate(members):
                tensors = [_tensor_of(members_of(parameter, d[parameter])[name]) for _, d in draws]
                other = _tensor_of(members_of(parameter, in_other_type[parameter])[name])
                spec = _spec_of(name, tensors, [at for at, _ in draws])
                spec.parameter, spec.member = parameter, None if name == parameter else place
                spec.plain = _plain_type(value)
                if other.dtype != tensors[0].dtype:
                    spec.dtype = None
                specs.append(spec)
        self._follows_dtype = any(spec.dtype is None for spec in specs)
        return specs, constants


def _spec_of(name: str, tensors: Sequence[Any], sizes: Sequence[Mapping[str, int]]) -> InputSpec:
    def axis_name(axis: int) -> str:
        extents = [tensor.shape[axis] if axis < tensor.dim() else 0 for tensor in tensors]
        equal = [dim for dim in sizes[0] if extents == [at[dim] for at in sizes]]
        return equal[0] if equal else "0"

    dtype = short_name(dtype_text(tensors[0].dtype))
    axes = [Extent(axis_name(axis)) for axis in range(tensors[0].dim())]
    given = Input("", range=_range_of(tensors) if is_float(dtype) else None)
    return InputSpec(name, axes, dtype, given, drawn_shape=tuple(tensors[0].shape))
