"""swap_modules on an embedding whose weight an output layer shares."""

import copy
import importlib

import pytest

torch = pytest.importorskip("torch")
kt = importlib.import_module("kernelgate.torch")
nn = torch.nn

TOKENS = torch.tensor([[3, 1, 3, 0], [7, 3, 1, 1]])


@pytest.fixture(autouse=True)
def _at_any_size(monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setattr("kernelgate.torch._eligibility.FEWEST_ELEMENTS", 1)


def tied(**options):
    model = nn.Sequential(nn.Embedding(9, 4, **options), nn.Tanh(), nn.Linear(4, 9))
    model[2].weight = model[0].weight
    return model


def swapped_copy(model):
    ours = copy.deepcopy(model)
    assert kt.swap_modules(ours).changed == {"0": "tied_embedding", "2": "tied_embedding"}
    return ours


def gradient(model, loss, **options):
    return torch.autograd.grad(loss, model[0].weight, **options)[0]


def whole(model):
    return gradient(model, model(TOKENS).square().sum())


def accumulated(model):
    for tokens in (TOKENS, TOKENS.t().int()):
        model(tokens).square().sum().backward()
    return model[0].weight.grad


def beside_an_unused_layer(model):
    hidden = model[0](TOKENS)
    unused = model[2](hidden)
    assert unused.requires_grad
    return gradient(model, hidden.square().sum())


def two_passes_apart(model):
    first, second = (model(tokens).square().sum() for tokens in TOKENS)
    return gradient(model, first) + 2 * gradient(model, second)


def under_autocast(model):
    with torch.autocast("cpu"):
        return whole(model)


def checkpointed(model):
    from torch.utils.checkpoint import checkpoint

    return gradient(model, checkpoint(model, TOKENS, use_reentrant=False).square().sum())


def second_derivative(model):
    first = gradient(model, model(TOKENS).square().sum(), create_graph=True)
    return gradient(model, first.square().sum())


def batched(model):
    y = model(TOKENS)
    return gradient(model, y, grad_outputs=torch.stack([y, y.sin()]), is_grads_batched=True)


def seen_by_a_hook(model):
    seen = []
    model[0].weight.register_hook(seen.append)
    whole(model)
    return seen[0]


USES = [
    whole,
    accumulated,
    beside_an_unused_layer,
    two_passes_apart,
    under_autocast,
    checkpointed,
    second_derivative,
    batched,
    seen_by_a_hook,
    lambda model: gradient(model, model[0](TOKENS).square().sum()),
    lambda model: gradient(model, model[2](torch.ones(4)).square().sum()),
    lambda model: gradient(model, model(TOKENS[0]).sum() + model(TOKENS[1]).square().sum()),
    lambda model: gradient(model, model(TOKENS[:0]).sum()),
]


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("options", [{}, {"padding_idx": -8}, {"scale_grad_by_freq": True}])
def test_the_gradient_is_pytorchs_and_dense(use, options):
    theirs = tied(**options)
    torch.testing.assert_close(use(swapped_copy(theirs)), use(theirs))


def test_the_rows_are_added_to_the_layers_gradient_in_place():
    model = swapped_copy(tied())
    y, addresses = model(TOKENS[0]), []
    (transposed,) = (node for node, _ in y.grad_fn.next_functions if node.name() == "TBackward0")
    transposed.register_hook(lambda results, _: addresses.append(results[0].data_ptr()))
    assert gradient(model, y.sum()).data_ptr() == addresses[0]


def test_a_token_that_is_repeated_is_summed_in_f32():
    model = swapped_copy(tied()).bfloat16()
    loss = model[0](torch.zeros(1024, dtype=torch.int64)).sum() + 0 * model(TOKENS).sum()
    assert gradient(model, loss)[0].tolist() == [1024] * 4


def test_layers_that_share_no_weight_are_left():
    assert kt.swap_modules(nn.Sequential(nn.Embedding(9, 4), nn.Linear(4, 9))) == 0
