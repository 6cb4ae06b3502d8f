"""The gradient of an embedding whose weight an output layer shares, on the CPU.

PyTorch fills a new table with zeros for the embedding, and adds the layer's gradient to it in a
third table. Here the embedding gives autograd only the rows that were looked up, as a sparse
tensor. Autograd adds those to the layer's gradient in place, provided that they reach it first.
"""

import weakref
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd import forward_ad

from ._eligibility import is_eager, is_worth_a_kernel


def _is_trained_on_cpu(weight: Tensor) -> bool:
    return bool(
        is_eager()
        and is_worth_a_kernel(weight)
        and weight.is_cpu
        and weight.is_leaf
        and weight.requires_grad
        and torch.is_grad_enabled()
        and forward_ad._current_level < 0
    )


def _is_ordinary(gradient: Tensor) -> bool:
    """Whether its backward pass is not itself differentiated, compiled or batched."""
    return is_eager() and not (
        torch.is_grad_enabled() or torch._C._functorch.is_legacy_batchedtensor(gradient)
    )


def _notes_on_weight(node: Any) -> dict[str, Any]:
    """All the nodes that read one weight have this dictionary in common."""
    notes: dict[str, Any] = node.next_functions[0][0].metadata
    return notes


def _will_get_dense_gradient(node: Any) -> bool:
    """Whether the output layer takes part in this backward pass. A sum with its share is dense."""
    layers_node = _notes_on_weight(node).get(__name__, lambda: None)()
    return layers_node is not None and torch._C._will_engine_execute_node(layers_node)


class _LayersShare(torch.autograd.Function):
    """The identity. Its gradient is not a view, to which autograd would not add in place."""

    @staticmethod
    def forward(node: Any, weight: Tensor) -> Tensor:
        return weight

    @staticmethod
    def backward(node: Any, gradient: Tensor) -> Tensor:
        return gradient.data if _is_ordinary(gradient) else gradient


class _Lookup(torch.autograd.Function):
    @staticmethod
    def forward(node: Any, weight: Tensor, indices: Tensor, padding: int) -> Tensor:
        node.save_for_backward(indices)
        node.shape, node.padding = weight.shape, padding
        return torch.embedding(weight, indices)

    @staticmethod
    def backward(node: Any, dy: Tensor) -> tuple[Tensor, None, None]:
        (indices,) = node.saved_tensors
        height, width = node.shape
        if not (_is_ordinary(dy) and _will_get_dense_gradient(node)):
            table = torch.ops.aten.embedding_dense_backward(
                dy, indices, height, node.padding, False
            )
            return table, None, None
        rows, places = indices.flatten().long().unique(return_inverse=True)
        sums = dy.new_zeros(len(rows), width, dtype=torch.float32)
        sums.index_add_(0, places, dy.reshape(-1, width).float())
        sums = sums.masked_fill_((rows == node.padding)[:, None], 0).to(dy.dtype)
        # On PyTorch 2.11, torch.sparse_coo_tensor warns whatever it is told about its checks.
        options = {"dtype": dy.dtype, "layout": torch.sparse_coo, "device": dy.device}
        table = torch.ops.aten._sparse_coo_tensor_with_dims_and_tensors(
            1, 1, node.shape, rows[None], sums, is_coalesced=True, **options
        )
        return table, None, None


class Embedding(nn.Embedding):
    def forward(self, input: Tensor) -> Tensor:
        has_options = self.sparse or self.scale_grad_by_freq or self.max_norm is not None
        is_plain = type(input) is Tensor and not input.is_nested
        if has_options or not is_plain or not _is_trained_on_cpu(self.weight):
            return super().forward(input)
        padding = -1 if self.padding_idx is None else self.padding_idx % len(self.weight)
        return _Lookup.apply(self.weight, input, padding)


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        if not _is_trained_on_cpu(self.weight):
            return super().forward(input)
        weight = _LayersShare.apply(self.weight)
        # Of the nodes that are ready, autograd runs the one with the lowest number last.
        weight.grad_fn._set_sequence_nr(0)
        _notes_on_weight(weight.grad_fn)[__name__] = weakref.ref(weight.grad_fn)
        return nn.functional.linear(input, weight, self.bias)


def tied_stand_ins(model: nn.Module) -> dict[nn.Module, type]:
    """Each embedding and linear layer that share a weight, with its new class."""
    stand_ins = {nn.Embedding: Embedding, nn.Linear: Linear}
    modules = [
        module
        for module in model.modules()
        if type(module) in stand_ins and "forward" not in vars(module)
    ]
    uses = {(id(module.weight), type(module)) for module in modules}
    return {
        module: stand_ins[type(module)]
        for module in modules
        if all((id(module.weight), kind) in uses for kind in stand_ins)
    }
