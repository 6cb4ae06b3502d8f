"""Operators in terms of others, where PyTorch has no such form or one that a graph cannot use."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._decomp import decomposition_table
from torch.nn import functional

from ..._core import Error
from .graph import NeedsValues

Sizes = Any


def _each(sizes: Sizes, count: int) -> list[Any]:
    listed = list(sizes) if isinstance(sizes, Sequence) else [sizes]
    return listed * count if len(listed) == 1 else listed


def _padded(x: Any, before: Sequence[Any], after: Sequence[Any], value: float = 0) -> Any:
    widths = [width for pair in reversed(list(zip(before, after, strict=True))) for width in pair]
    return functional.pad(x, widths, value=value) if any(widths) else x


def _windows(x: Any, kernel: Sequence[Any], stride: Sizes, dilation: Sizes) -> Any:
    """[..., *spatial] becomes [..., *positions, *kernel]."""
    count = len(kernel)
    each = zip(kernel, _each(stride, count), _each(dilation, count), strict=True)
    for size, step, gap in each:
        x = x.unfold(x.dim() - count, (size - 1) * gap + 1, step)[..., ::gap]
    return x


def _convolution(
    input: Any,
    weight: Any,
    bias: Any = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Any:
    if input.dim() < weight.dim():
        return _convolution(input[None], weight, bias, stride, padding, dilation, groups)[0]
    filters, depth, *kernel = weight.shape
    count = len(kernel)
    before = after = _each(0 if isinstance(padding, str) else padding, count)
    if padding == "same":
        spans = [(size - 1) * gap for size, gap in zip(kernel, _each(dilation, count), strict=True)]
        before, after = [span // 2 for span in spans], [span - span // 2 for span in spans]
    windows = _windows(_padded(input, before, after), kernel, stride, dilation)
    batch, _, *positions = windows.shape[: 2 + count]
    terms = depth * math.prod(kernel)
    order = [0, 1, *range(2 + count, 2 + 2 * count), *range(2, 2 + count)]
    columns = windows.permute(order).reshape(batch, groups, terms, math.prod(positions))
    y = (weight.reshape(groups, filters // groups, terms) @ columns).reshape(
        batch, filters, *positions
    )
    return y if bias is None else y + bias.reshape(filters, *[1] * count)


def _transposed_convolution(
    input: Any,
    weight: Any,
    bias: Any = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
) -> Any:
    """A convolution with the flipped weights, of the input with zeros between its elements."""
    depth, filters, *kernel = weight.shape
    count = len(kernel)
    before, after = [], []
    each = (_each(setting, count) for setting in (stride, padding, output_padding, dilation))
    for axis, size, step, pad, extra, gap in zip(range(-count, 0), kernel, *each, strict=True):
        spaced = functional.pad(input.movedim(axis, -1)[..., None], [0, step - 1])
        input = spaced.flatten(-2).movedim(-1, axis)
        before.append((size - 1) * gap - pad)
        after.append(before[-1] + extra - (step - 1))
    turned = weight.reshape(groups, depth // groups, filters, *kernel).transpose(1, 2)
    flipped = turned.flatten(0, 1).flip(list(range(-count, 0)))
    return _convolution(_padded(input, before, after), flipped, bias, 1, 0, dilation, groups)


def _overhang(x: Any, kernel: list[Any], stride: Sizes, pads: list[Any], gaps: Sizes) -> list[Any]:
    """What ceil_mode adds after the padding, where that lets a window start within the input."""
    count = len(kernel)
    extras = []
    each = zip(
        x.shape[-count:], kernel, _each(stride, count), pads, _each(gaps, count), strict=True
    )
    for length, size, step, pad, gap in each:
        room = length + 2 * pad - (size - 1) * gap - 1
        extra = -room % step
        extras.append(extra if room + extra < length + pad else 0)
    return extras


def _max_pool(count: int) -> Callable[..., Any]:
    def pool(
        input: Any,
        kernel_size: Sizes,
        stride: Sizes = None,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        ceil_mode: bool = False,
        return_indices: bool = False,
    ) -> Any:
        if return_indices:
            raise Error("no primitive gives the indices of a pooling; use unfold and max")
        kernel, pads, stride = (
            _each(kernel_size, count),
            _each(padding, count),
            stride or kernel_size,
        )
        extras = _overhang(input, kernel, stride, pads, dilation) if ceil_mode else [0] * count
        after = [pad + extra for pad, extra in zip(pads, extras, strict=True)]

        def windows(x: Any, padding: float) -> Any:
            return _windows(_padded(x, pads, after, padding), kernel, stride, dilation).flatten(
                -count
            )

        values = windows(input, -math.inf)
        largest = values.max(-1).values
        if not any(after):
            return largest
        # Padding wins no tie, so the gradient of a window of -inf goes to its first true element.
        first = windows(torch.ones_like(input, dtype=torch.int64), 0).argmax(-1, keepdim=True)
        return torch.where(largest == -math.inf, values.gather(-1, first)[..., 0], largest)

    return pool


def _average_pool(count: int) -> Callable[..., Any]:
    def pool(
        input: Any,
        kernel_size: Sizes,
        stride: Sizes = None,
        padding: Sizes = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> Any:
        kernel, pads, stride = (
            _each(kernel_size, count),
            _each(padding, count),
            stride or kernel_size,
        )
        extras = _overhang(input, kernel, stride, pads, 1) if ceil_mode else [0] * count

        def totals(x: Any, pad: int, dtype: Any) -> Any:
            padded = _padded(_padded(x, pads, pads, pad), [0] * count, extras)
            return _windows(padded, kernel, stride, 1).flatten(-count).sum(-1, dtype=dtype)

        ones = input.new_ones(input.shape[-count:], dtype=torch.int64)
        divisor = divisor_override or totals(ones, int(count_include_pad), torch.int64)
        wide = torch.promote_types(input.dtype, torch.float32)
        return (totals(input, 0, wide) / divisor).to(input.dtype)

    return pool


def _adaptive_average_pool(count: int) -> Callable[..., Any]:
    """Only for several windows of one size. PyTorch has forms for most of the rest."""

    def pool(input: Any, output_size: Sizes) -> Any:
        wanted = _each(output_size, count)
        if all(size == 1 for size in wanted):
            return NotImplemented
        pairs = [(n, size or n) for n, size in zip(input.shape[-count:], wanted, strict=True)]
        if any(length % size != 0 for length, size in pairs):
            return NotImplemented
        return _average_pool(count)(input, [length // size for length, size in pairs])

    return pool


def _split_with_sizes(x: Any, sizes: Sequence[Any], dim: int = 0) -> list[Any]:
    starts = itertools.accumulate(sizes, initial=0)
    return [x.narrow(dim, start, size) for start, size in zip(starts, sizes, strict=False)]


def _roll(x: Any, shifts: Sequence[Any], dims: Sequence[int] = ()) -> Any:
    """PyTorch's own form calls itself, unless it is given one axis."""
    along_one = decomposition_table[torch.ops.aten.roll.default]
    if not dims:
        return along_one(x.flatten(), shifts, [0]).view(x.shape)
    for shift, dim in zip(shifts, dims, strict=True):
        x = along_one(x, [shift], [dim])
    return x


def _as_strided(x: Any, sizes: Sequence[Any], strides: Sequence[Any], offset: Any = None) -> Any:
    if not x.is_contiguous() or offset not in (None, x.storage_offset()):
        raise NeedsValues
    index = x.new_zeros((), dtype=torch.int64)
    for size, stride in zip(sizes, strides, strict=True):
        index = index[..., None] + torch.arange(size, device=x.device) * stride
    return x.reshape(-1)[index]


def _scatter_into(view: Callable[..., Any]) -> Callable[..., Any]:
    def scatter(x: Any, source: Any, *arguments: Any) -> Any:
        result = x.clone()
        view(result, *arguments).copy_(source)
        return result

    return scatter


def _batch_norm(x: Any, weight: Any, bias: Any, *others: Any) -> Any:
    """On a CPU, PyTorch normalises by the batch's statistics as it has stored them, in 16 bits."""
    mean, variance = others[:-3] or (None, None)
    training, momentum, epsilon = others[-3:]
    usual = decomposition_table[torch.ops.aten._native_batch_norm_legit.default]
    y, saved_mean, scale = usual(x, weight, bias, mean, variance, training, momentum, epsilon)
    is_mixed = any(part is not None and part.dtype != x.dtype for part in (weight, bias, mean))
    if training and saved_mean.dtype.itemsize == 2 and not is_mixed:
        channels = [-1, *[1] * (x.dim() - 2)]
        y = (x.float() - saved_mean.float().view(channels)) * scale.float().view(channels)
        y = y if weight is None else y * weight.view(channels)
        y = (y if bias is None else y + bias.view(channels)).to(x.dtype)
    return y, saved_mean, scale


def _scaled_product(
    a: Any,
    b: Any,
    scale_a: Any,
    scale_b: Any,
    bias: Any = None,
    scale_result: Any = None,
    out_dtype: Any = None,
    use_fast_accum: bool = False,
) -> Any:
    product = a.float() @ b.float() * scale_a * scale_b
    result, dtype = product if bias is None else product + bias, out_dtype or a.dtype
    if dtype.itemsize > 1:
        return result.to(dtype)
    scale = 1 if scale_result is None else scale_result
    if a.device.type != "cpu":
        return (result * scale).to(dtype)
    # PyTorch divides where cuBLAS multiplies. On a CPU with AMX, it rounds to fp8 by way of f16.
    return (result / scale).half().to(dtype)


def _attention(
    query: Any,
    key: Any,
    value: Any,
    attn_mask: Any = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: Any = None,
    enable_gqa: bool = False,
) -> Any:
    """PyTorch's own form scales both operands first, which would allow a rounding of each to T."""
    if dropout_p > 0:
        raise Error("it draws random numbers; make them an input")
    if enable_gqa:
        key, value = (
            tensor.repeat_interleave(query.shape[-3] // tensor.shape[-3], -3)
            for tensor in (key, value)
        )
    wide = torch.promote_types(query.dtype, torch.float32)
    scores = (
        query.to(wide) @ key.to(wide).mT * (query.shape[-1] ** -0.5 if scale is None else scale)
    )
    if is_causal:
        attn_mask = scores.new_ones(scores.shape[-2:], dtype=torch.bool).tril()
    if attn_mask is not None:
        is_bool = attn_mask.dtype == torch.bool
        scores = torch.where(attn_mask, scores, -math.inf) if is_bool else scores + attn_mask
    return (torch.ops.aten._safe_softmax(scores, -1) @ value.to(wide)).to(query.dtype)


def _frexp(x: Any) -> Any:
    if x.dtype == torch.float64:
        return NotImplemented
    is_subnormal = x.float().abs() < 2.0**-126
    bits = torch.where(is_subnormal, x.float() * 2.0**32, x.float()).view(torch.int32)
    exponent = ((bits >> 23) & 255) - 126 - 32 * is_subnormal.int()
    fraction = ((bits & ~0x7F800000) + 0x3F000000).view(torch.float32).to(x.dtype)
    # The exponent of an infinity or a NaN is unspecified. To compare a NaN makes it advisory.
    is_ordinary = (x * 0 < 1) & (x != 0)
    return torch.where(is_ordinary, fraction, x), torch.where(is_ordinary, exponent, 0)


def _solve_triangular(
    a: Any, b: Any, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Any:
    """By substitution, a row at a time."""
    if not left:
        return _solve_triangular(a.mT, b.mT, upper=not upper, unitriangular=unitriangular).mT
    if upper:
        turned = a.flip(-1, -2), b.flip(-2)
        return _solve_triangular(*turned, upper=False, unitriangular=unitriangular).flip(-2)
    solved = b.expand(*torch.broadcast_shapes(a.shape[:-2], b.shape[:-2]), *b.shape[-2:])[
        ..., :0, :
    ]
    for row in range(a.shape[-1]):
        rest = b[..., row : row + 1, :] - a[..., row : row + 1, :row] @ solved
        diagonal = a[..., row : row + 1, row : row + 1]
        solved = torch.cat([solved, rest if unitriangular else rest / diagonal], -2)
    return solved


def _search_sorted(
    boundaries: Any,
    values: Any,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Any = None,
) -> Any:
    """It counts the boundaries below each value, so their order does not matter."""
    rows = boundaries if boundaries.dim() == 1 else boundaries[..., None, :]
    column = values[..., None] if torch.is_tensor(values) else values
    is_above = rows > column if right or side == "right" else rows >= column
    return (~is_above).sum(-1, dtype=torch.int32 if out_int32 else torch.int64)


def _masked_select(x: Any, mask: Any) -> Any:
    x, mask = torch.broadcast_tensors(x, mask)
    return x[mask]


def _masked_scatter(x: Any, mask: Any, source: Any) -> Any:
    x, mask = torch.broadcast_tensors(x, mask)
    taken = mask.flatten().cumsum(0).view(x.shape)
    return torch.where(mask, torch.cat([source.new_zeros(1), source.flatten()])[taken], x)


def _over_windows(count: int) -> dict[str, Callable[..., Any]]:
    return {
        f"conv{count}d": _convolution,
        f"conv_transpose{count}d": _transposed_convolution,
        f"max_pool{count}d": _max_pool(count),
        f"_max_pool{count}d": _max_pool(count),
        f"avg_pool{count}d": _average_pool(count),
        f"adaptive_avg_pool{count}d": _adaptive_average_pool(count),
    }


# These replace Python's functions, above autograd, which then derives their gradients. One that
# returns NotImplemented leaves the call to PyTorch.
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "scaled_dot_product_attention": _attention,
    **_over_windows(1),
    **_over_windows(2),
    **_over_windows(3),
}


def _grouped_product(
    a: Any, b: Any, offs: Any = None, bias: Any = None, out_dtype: Any = None
) -> Any:
    """`offs` has the end of each group, along the axis that a matrix has in place of a stack."""
    if bias is not None:
        raise Error("its bias has no primitive; add that to the result")
    dtype = out_dtype or a.dtype
    if offs is None:
        return (a @ b).to(dtype)
    ends = [int(end) for end in offs.unbind()]
    groups = list(enumerate(map(slice, [0, *ends], ends)))
    if a.dim() == b.dim():
        return torch.stack([a[:, part] @ b[part] for _, part in groups]).to(dtype)
    if a.dim() > b.dim():
        return _grouped_product(b.mT, a.mT, offs, None, dtype).mT
    rest = a.new_zeros(len(a) - ends[-1], b.shape[-1])
    return torch.cat([*(a[part] @ b[group] for group, part in groups), rest]).to(dtype)


OPERATORS: dict[str, Callable[..., Any]] = {
    "as_strided": _as_strided,
    "_native_batch_norm_legit": _batch_norm,
    "_grouped_mm": _grouped_product,
    "frexp": _frexp,
    "linalg_solve_triangular": _solve_triangular,
    "masked_scatter": _masked_scatter,
    "masked_select": _masked_select,
    "roll": _roll,
    "searchsorted": _search_sorted,
    "split_with_sizes": _split_with_sizes,
    "unbind": lambda x, dim=0: [x.select(dim, index) for index in range(x.shape[dim])],
    "slice_scatter": _scatter_into(torch.ops.aten.slice),
    "select_scatter": _scatter_into(torch.select),
    "diagonal_scatter": _scatter_into(torch.diagonal),
    "_scaled_mm": _scaled_product,
}
