"""verify_model on models of the package transformers, which are made from small configurations."""

import copy
import inspect

import kernelgate
import pytest

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

SMALL = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
}
DECODER = SMALL | {"vocab_size": 99, "num_key_value_heads": 2, "initializer_range": 0.2}
IDS = torch.arange(34).view(2, 17) * 7 % 99
PADDING = (torch.arange(17) < torch.tensor([[17], [12]])).long()
IMAGES = torch.randn(2, 3, 16, 16, generator=torch.Generator().manual_seed(0))
TEXT = {"input_ids": IDS, "labels": IDS}

FAMILIES = {
    "llama": ("LlamaForCausalLM", DECODER, TEXT),
    "tied_llama": ("LlamaForCausalLM", DECODER | {"tie_word_embeddings": True}, TEXT),
    "padded_llama": ("LlamaForCausalLM", DECODER, TEXT | {"attention_mask": PADDING}),
    "hidden_states": ("LlamaModel", DECODER, {"input_ids": IDS, "output_hidden_states": True}),
    "bert": (
        "BertModel",
        SMALL | {"vocab_size": 99},
        {"input_ids": IDS, "attention_mask": PADDING},
    ),
    "vit": ("ViTModel", SMALL | {"image_size": 16, "patch_size": 4}, {"pixel_values": IMAGES}),
    "moe": ("MixtralForCausalLM", DECODER | {"num_local_experts": 4}, TEXT),
}


def built(family, attention, dtype=torch.float32):
    name, sizes, _ = FAMILIES[family]
    kind = getattr(transformers, name)
    torch.manual_seed(0)
    return kind(kind.config_class(**sizes, attn_implementation=attention)).to(dtype).eval()


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("dtype", "backward"), [(torch.float32, True), (torch.bfloat16, False)])
def test_sdpa_passes_against_eager_attention(family, dtype, backward):
    fast, plain = built(family, "sdpa", dtype), built(family, "eager", dtype)
    inputs = FAMILIES[family][2] | ({"pixel_values": IMAGES.to(dtype)} if family == "vit" else {})
    results = kernelgate.assert_model_correct(fast, inputs, reference=plain, backward=backward)
    assert len(results.cases) > 25
    assert not any(module._forward_hooks for module in [*fast.modules(), *plain.modules()])


def test_attention_that_is_not_causal_fails_though_it_gets_no_mask():
    fast = built("llama", "sdpa")
    fast.model.layers[1].self_attn.is_causal = False
    results = kernelgate.verify_model(fast, TEXT, reference=built("llama", "eager"))
    assert results.culprits == ["model.layers.1.self_attn"]
    assert not kernelgate.verify(*results.isolate(results.culprits[0]), profile="smoke")
    assert kernelgate.verify(*results.isolate("model.layers.0.self_attn"), profile="smoke")


def test_a_rotary_table_in_bf16_is_the_only_culprit():
    fast = built("llama", "sdpa")
    fast.model.rotary_emb.register_forward_hook(lambda _, __, y: tuple(t.bfloat16() for t in y))
    results = kernelgate.verify_model(fast, TEXT, reference=built("llama", "eager"))
    assert results.culprits == ["model.rotary_emb"]


def test_a_patch_of_a_librarys_function_is_no_pass(monkeypatch):
    fast, plain = built("llama", "sdpa"), built("llama", "eager")
    source = inspect.getmodule(type(plain))
    monkeypatch.setattr(source, "apply_rotary_pos_emb", lambda q, k, *_: (q, k))
    results = kernelgate.verify_model(fast, TEXT, reference=plain)
    assert results.verdict == "inconclusive"
    assert "apply_rotary_pos_emb has been replaced" in str(results)


def test_a_wrong_expert_is_found_beside_a_grouped_product():
    fast = built("moe", "sdpa")
    experts = fast.model.layers[1].mlp.experts
    experts.register_forward_pre_hook(lambda _, args: (args[0], args[1].clamp(max=2), args[2]))
    results = kernelgate.verify_model(fast, TEXT, reference=built("moe", "eager"))
    assert results.culprits == ["model.layers.1.mlp.experts"]


def test_a_step_of_decoding_judges_the_cache_and_leaves_the_callers_alone():
    fast, plain = built("llama", "sdpa"), built("llama", "eager")
    keyword = (
        "cache" if "cache" in inspect.signature(plain.forward).parameters else "past_key_values"
    )
    cache = transformers.DynamicCache(config=plain.config)
    with torch.no_grad():
        plain(IDS[:, :-1], **{keyword: cache})
    inputs = {"input_ids": IDS[:, -1:], keyword: cache}
    kernelgate.assert_model_correct(fast, inputs, reference=plain, backward=True)
    assert cache.get_seq_length() == 16

    def spoil_an_old_value(_, __, keywords, ___):
        keywords[keyword].layers[0].values[1, 0, 3, 2] *= 1.001

    fast.model.layers[1].self_attn.register_forward_hook(spoil_an_old_value, with_kwargs=True)
    results = kernelgate.verify_model(fast, inputs, reference=plain)
    assert results.culprits == ["model.layers.1.self_attn"]
    assert "layers_0_values_after[1, 0, 3, 2]" in str(results)


def test_swapped_modules_pass(monkeypatch):
    import kernelgate.torch

    monkeypatch.setattr("kernelgate.torch._eligibility.FEWEST_ELEMENTS", 0)
    plain = built("tied_llama", "eager")
    fast = copy.deepcopy(plain)
    assert kernelgate.torch.swap_modules(fast) == 10
    kernelgate.assert_model_correct(fast, TEXT, reference=plain, backward=True)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_model_that_inductor_has_compiled_passes():
    plain = built("llama", "sdpa", torch.bfloat16)
    kernelgate.assert_model_correct(torch.compile(plain), TEXT, reference=plain)
