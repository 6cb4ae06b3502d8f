"""A near tie may go either way, and a clear choice may not."""

import kernelgate
import pytest

torch = pytest.importorskip("torch")
FIRST = {"profile": "smoke", "dtype": "f32"}


def with_ties():
    """Each value is in its row twice."""
    return torch.randn(6, 8).repeat(1, 2)


def last_of_ties(x, k=3):
    """PyTorch's stable sort puts the first of equal keys first."""
    order = x.flip(-1).argsort(dim=-1, descending=True, stable=True)[:, :k]
    return x.shape[-1] - 1 - order


def top_three(x):
    return x.topk(3)


def returning(choose):
    return lambda x: (x.gather(-1, choose(x)), choose(x))


def test_indices_are_judged_by_the_values_that_they_select():
    op = kernelgate.define(top_three, inputs=with_ties)
    assert kernelgate.verify(top_three, op)
    assert kernelgate.verify(returning(last_of_ties), op)
    faults = {
        "a repeated index": lambda x: last_of_ties(x)[:, [0, 0, 2]],
        "the wrong order": lambda x: last_of_ties(x).flip(-1),
        "a smaller value": lambda x: last_of_ties(x, 5)[:, [0, 1, 4]],
    }
    for name, fault in faults.items():
        assert not kernelgate.verify(returning(fault), op, **FIRST), name


def test_only_what_the_reference_leaves_open_may_differ():
    def unsorted(x):
        return x.topk(3, sorted=False)

    def stable(x):
        return x.argsort(dim=-1, descending=True, stable=True)

    backwards = returning(lambda x: last_of_ties(x).flip(-1))
    assert kernelgate.verify(backwards, reference=unsorted, inputs=with_ties, **FIRST)
    whole = {"reference": stable, "inputs": with_ties, **FIRST}
    assert kernelgate.verify(stable, **whole)
    assert not kernelgate.verify(lambda x: last_of_ties(x, 16), **whole)


def test_equal_integer_keys_may_come_in_any_order():
    def by_expert(ids):
        return ids.argsort(dim=-1, descending=True).int()

    op = kernelgate.define(by_expert, inputs=lambda: torch.randint(4, (2, 16)))
    assert kernelgate.verify(lambda ids: last_of_ties(ids, 16).int(), op, profile="smoke")
    assert not kernelgate.verify(lambda ids: by_expert(-ids), op, profile="smoke")


def keep_top(x, choose=lambda x: x.topk(7).indices):
    return torch.zeros_like(x).scatter(-1, choose(x), 1.0) * x


def test_a_tie_at_the_end_of_a_mask_frees_only_the_two_elements(run):
    op = kernelgate.define(lambda x: keep_top(x), inputs=[with_ties()], name="keep")
    case = "keep/f32/6x16/normal/own_values"
    assert kernelgate.verify(lambda x: keep_top(x, lambda x: last_of_ties(x, 7)), op, case=case)
    lacks_the_best = lambda x: keep_top(x, lambda x: last_of_ties(x, 8)[:, 1:])  # noqa: E731
    assert not kernelgate.verify(lacks_the_best, op, case=case)
    op.save("keep.json")
    assert run("kernelgate", "list", "--operator", "keep.json").returncode == 0


def experts(x, logits, w, choose=lambda scores: scores.topk(2).indices):
    scores = logits.softmax(-1)
    chosen = choose(scores)
    out = torch.zeros_like(x)
    for expert in chosen.unique().tolist():
        tokens = (chosen == expert).any(-1).nonzero()[:, 0]
        out.index_add_(0, tokens, x[tokens] @ w[expert] * scores[tokens, expert, None])
    return out


def one_tied_token():
    logits = torch.randn(12, 8)
    logits[0] = torch.tensor([3.0, 1, 1, 1, 0, 0, 0, 0])
    return torch.randn(12, 16), logits, torch.randn(8, 16, 16) / 4


@pytest.mark.parametrize("backward", [False, True])
def test_a_token_whose_experts_tie_is_unjudged_and_no_other_is(backward):
    def routed(second, token=0):
        def choose(scores):
            chosen = scores.topk(2).indices
            chosen[token, 1] = second if token == 0 else scores[token].argmin()
            return chosen

        return lambda x, logits, w: experts(x, logits, w, choose)

    op = kernelgate.define(
        lambda x, logits, w: experts(x, logits, w), inputs=one_tied_token, backward=backward
    )
    for second in (1, 2, 3):
        results = kernelgate.verify(routed(second), op, **FIRST)
        assert results
    assert "elements of passing cases" in str(results)
    assert not kernelgate.verify(routed(None, token=5), op, **FIRST)


def test_zeros_do_not_pass_where_every_choice_is_open():
    def all_tied():
        return torch.randn(12, 16), torch.zeros(12, 4), torch.randn(4, 16, 16)

    op = kernelgate.define(lambda x, logits, w: experts(x, logits, w), inputs=all_tied)
    with pytest.raises(kernelgate.Error, match=r"nothing was checked|inconclusive"):
        kernelgate.verify(lambda x, logits, w: torch.zeros_like(x), op, **FIRST)


def test_data_is_tried_at_each_threshold():
    def gate(x):
        return torch.where(x > 0.8125, x, 0)

    op = kernelgate.define(gate, inputs=["4 64"])
    results = kernelgate.verify(lambda x: torch.where(x >= 0.8125, x, 0), op, dtype="f32")
    assert any("at_thresholds" in case.id for case in results.failures)
    assert kernelgate.verify(
        lambda x: x * (x > 0.8125), op, case="gate/f32/4x64/normal/at_thresholds"
    )


def test_keys_that_overflow_may_tie():
    def route(scores, bias):
        keys = scores + bias
        groups = keys.view(-1, 4, 4).topk(2).values.sum(-1).topk(2).indices
        is_kept = torch.zeros(len(keys), 4, dtype=torch.bool).scatter(1, groups, True)
        return keys.masked_fill(~is_kept.repeat_interleave(4, 1), -torch.inf).topk(3).indices

    assert kernelgate.verify(route, reference=route, inputs=["2 16", "16"], dtype="f32")


def test_the_start_of_a_sorts_indices_may_have_either_of_a_tie():
    def best(x):
        return x[0].argsort(descending=True)[:3]

    options = {"reference": best, "inputs": with_ties, **FIRST}
    assert kernelgate.verify(lambda x: last_of_ties(x)[0], **options)
    assert not kernelgate.verify(lambda x: last_of_ties(x)[0, [0, 0, 2]], **options)
