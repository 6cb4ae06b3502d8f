"""Faults of kinds that projects have reported. Each is found from ordinary inputs, by default."""

import re
from pathlib import Path

import kernelgate
import pytest

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.slow


def failures(faulty, mended, reference, **options):
    """The ids of the faulty kernel's failures, once the mended one has passed."""
    torch.manual_seed(0)
    op = kernelgate.define(reference, **options)
    kernelgate.assert_correct(mended, op)
    ids = [case.id for case in kernelgate.verify(faulty, op).failures]
    assert ids
    return ids


def test_a_router_that_subtracts_its_bias_again():
    def route(logits, bias):
        scores = logits.sigmoid()
        experts = (scores + bias).topk(2).indices
        weights = scores.gather(-1, experts)
        return weights / (weights.sum(-1, keepdim=True) + 1e-20), experts

    def kernel(logits, bias, subtracts):
        scores = 1 / (1 + (-logits).exp())
        biased, experts = (scores + bias).sort(descending=True)
        biased, experts = biased[:, :2], experts[:, :2]
        weights = biased - bias[experts] if subtracts else scores.gather(-1, experts)
        return weights * (weights.sum(-1, keepdim=True) + 1e-20).reciprocal(), experts

    faulty, mended = (lambda *both, s=s: kernel(*both, s) for s in (True, False))
    failures(faulty, mended, route, inputs=[torch.randn(16, 8), torch.randn(8) / 10])


def test_an_expert_without_tokens_gets_no_weight_gradient():
    def grouped(x, w, sizes):
        return torch.cat([part @ w[e] for e, part in enumerate(x.split(sizes.tolist()))])

    def kernel_with(allocate):
        class Grouped(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x, w, sizes):
                ctx.save_for_backward(x, w, sizes)
                return grouped(x, w, sizes)

            @staticmethod
            def backward(ctx, dy):
                x, w, sizes = ctx.saved_tensors
                dw = allocate(w.shape)
                parts = zip(x.split(sizes.tolist()), dy.split(sizes.tolist()), strict=True)
                for e, (rows, upstream) in enumerate(parts):
                    if len(rows):
                        dw[e] = rows.T @ upstream
                return grouped(dy, w.mT, sizes), dw, None

        return Grouped.apply

    inputs = [torch.randn(12, 8), torch.randn(3, 8, 8), torch.tensor([5, 3, 4])]
    kernels = map(kernel_with, (torch.empty, torch.zeros))
    ids = failures(*kernels, grouped, inputs=inputs, backward=True)
    assert all("empty_segments" in id for id in ids)


def test_a_pages_unused_tail_is_multiplied_by_zero():
    def attend(q, k, v, table, lengths):
        rows = []
        for row, length in enumerate(lengths.tolist()):
            keys, values = (cache[table[row]].flatten(0, 1)[:length] for cache in (k, v))
            rows.append((keys @ q[row]).softmax(0) @ values)
        return torch.stack(rows)

    def kernel(q, k, v, table, lengths, clears):
        keys, values = (cache[table].flatten(1, 2) for cache in (k, v))
        is_used = (torch.arange(keys.shape[1]) < lengths[:, None])[..., None]
        weights = (keys @ q[..., None]).where(is_used, -torch.inf).softmax(1)
        return (weights * (values.where(is_used, 0) if clears else values)).sum(1)

    inputs = [torch.randn(3, 8), torch.randn(6, 4, 8), torch.randn(6, 4, 8)]
    inputs += [torch.randperm(6).view(3, 2), torch.tensor([7, 8, 5])]
    faulty, mended = (lambda *all, c=c: kernel(*all, c) for c in (False, True))
    assert any("nan_in_unused" in id for id in failures(faulty, mended, attend, inputs=inputs))


def test_the_order_of_a_sum_follows_the_batch():
    def norm(x):
        return x * (x.square().mean(-1, keepdim=True) + 1e-6).rsqrt()

    def kernel(x, parts):
        squares = x.float().square().contiguous()
        total = sum(
            part.cumsum(-1)[:, -1:] for part in squares.tensor_split(min(parts, x.shape[1]), -1)
        )
        return (x * (total / x.shape[1] + 1e-6).sqrt().reciprocal()).to(x.dtype)

    def faulty(x):
        return kernel(x, 4 if len(x) < 64 else 2)

    options = {"inputs": [kernelgate.Input("B N", dtype="f32")], "invariant": "B"}
    ids = failures(faulty, lambda x: kernel(x, 4), norm, **options)
    assert all("batch_invariance" in id for id in ids)


def test_a_rows_offset_wraps_at_32_bits():
    def swiglu(gate, up):
        return torch.nn.functional.silu(gate) * up

    def kernel(gate, up, index_type):
        starts = (torch.arange(len(gate), dtype=index_type) * gate.stride(0)).tolist()
        shape, strides = gate.shape[1:], gate.stride()[1:]
        rows = [gate.as_strided(shape, strides, gate.storage_offset() + at) for at in starts]
        return swiglu(torch.stack(rows), up)

    faulty, mended = (lambda *both, t=t: kernel(*both, t) for t in (torch.int32, torch.int64))
    ids = failures(faulty, mended, swiglu, inputs=list(torch.randn(2, 3, 64).bfloat16()))
    assert all(id.endswith("gate_far_rows") for id in ids)


def test_two_empty_attention_states_are_merged():
    def merge(a, lse_a, b, lse_b):
        lse = torch.logaddexp(lse_a, lse_b)
        shift = lse.masked_fill(lse == -torch.inf, 0)
        return a * (lse_a - shift).exp()[:, None] + b * (lse_b - shift).exp()[:, None], lse

    def kernel(a, lse_a, b, lse_b, guards):
        top = torch.maximum(lse_a, lse_b)
        is_empty = (top == -torch.inf) & guards
        share_a, share_b = ((lse - top.masked_fill(is_empty, 0)).exp() for lse in (lse_a, lse_b))
        total = (share_a + share_b).masked_fill(is_empty, 1)
        out = a * (share_a / total)[:, None] + b * (share_b / total)[:, None]
        return out, torch.where(top == torch.inf, top, top + total.log())

    inputs = [torch.randn(shape) for shape in ((16, 8), (16,), (16, 8), (16,))]
    faulty, mended = (lambda *all, g=g: kernel(*all, g) for g in (False, True))
    assert any("leading_inf" in id for id in failures(faulty, mended, merge, inputs=inputs))


def test_a_chunked_delta_rule_divides_by_its_running_decay():
    def delta_rule(q, k, v, log_decay, beta):
        state, out = q.new_zeros(k.shape[1], v.shape[1]), []
        for t in range(len(q)):
            state = state * log_decay[t].exp()
            state = state + torch.outer(k[t], beta[t] * (v[t] - k[t] @ state))
            out.append(q[t] @ state)
        return torch.stack(out)

    def chunked(q, k, v, log_decay, beta, divides):
        q, k, v, log_decay, beta = (part.double() for part in (q, k, v, log_decay, beta))
        steps = log_decay[:, None].expand(-1, len(q)).tril(-1)
        running = log_decay.float().cumsum(0).exp()
        decay = (running[:, None] / running if divides else steps.cumsum(0).exp()).tril()
        inner = (beta[:, None] * (k @ k.T) * decay).tril(-1)
        updates = torch.linalg.solve_triangular(
            inner, beta[:, None] * v, upper=False, unitriangular=True
        )
        return ((q @ k.T * decay) @ updates).float()

    def make():
        q, k, v = torch.randn(3, 8, 16)
        return q, k / k.norm(dim=-1, keepdim=True), v, -torch.rand(8), torch.rand(8)

    faulty, mended = (lambda *all, d=d: chunked(*all, d) for d in (True, False))
    failures(faulty, mended, delta_rule, inputs=make)


def test_an_embeddings_gradient_is_summed_in_bf16():
    def embed(table, ids):
        return table.float()[ids].to(table.dtype)

    class Narrow(torch.autograd.Function):
        @staticmethod
        def forward(ctx, table, ids):
            ctx.save_for_backward(table, ids)
            return table[ids]

        @staticmethod
        def backward(ctx, dy):
            table, ids = ctx.saved_tensors
            total = torch.zeros_like(table)
            for row, id in zip(dy, ids.tolist(), strict=True):
                total[id] += row
            return total, None

    inputs = [torch.randn(512, 8).bfloat16(), torch.randperm(512)[:300]]
    ids = failures(Narrow.apply, embed, embed, inputs=inputs, backward=True)
    assert any("same_indices" in id for id in ids)


@pytest.mark.parametrize("heading", ["Paged attention", "A mixture of experts"])
def test_the_manual_prints_what_it_shows(heading, run):
    page = (Path(__file__).parents[2] / "docs/serving-kernels.md").read_text()
    section = page.split(f"## {heading}\n")[1]
    example, shown = re.search(r"```python\n(.*?)```.*?```\n(.*?)```", section, re.DOTALL).groups()
    Path("example.py").write_text(example)
    done = run("python", "example.py")
    # The figures depend on the CPU.
    printed = re.sub(r"-?\d[\d.e-]*", "#", done.stdout)
    for part in shown.split("…\n"):
        assert re.sub(r"-?\d[\d.e-]*", "#", part) in printed, done.stdout + done.stderr
