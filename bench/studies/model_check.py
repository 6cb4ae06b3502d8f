"""Times `verify_model` on SmolLM2-135M, and prints its peak memory. It downloads that model."""

import argparse
import copy
import inspect
import resource
import time
from typing import Any

import kernelgate
import kernelgate.torch
import torch
import transformers
from kernelgate.torch import _eligibility

_MODEL = "HuggingFaceTB/SmolLM2-135M"
_TOKENS = 128
_VARIANTS = ("sdpa", "swapped", "compiled", "layers_compiled", "decoding")


def _load(dtype: Any, attention: str) -> Any:
    load = transformers.AutoModelForCausalLM.from_pretrained
    return load(_MODEL, dtype=dtype, attn_implementation=attention).eval()


def _fast_model(variant: str, plain: Any) -> Any:
    if variant == "compiled":
        return torch.compile(plain)
    fast = _load(plain.dtype, "sdpa" if variant in ("sdpa", "decoding") else "eager")
    if variant == "swapped":
        # So few tokens would otherwise be left to PyTorch.
        vars(_eligibility)["FEWEST_ELEMENTS"] = 0
        kernelgate.torch.swap_modules(fast)
    if variant == "layers_compiled":
        # Each layer's number is a constant of its code.
        torch._dynamo.config.recompile_limit = len(fast.model.layers)
        for layer in fast.model.layers:
            layer.compile()
    return fast


def _inputs(variant: str, plain: Any) -> dict[str, Any]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(_MODEL)
    ids = tokenizer(inspect.getdoc(copy), return_tensors="pt").input_ids[:, :_TOKENS]
    if variant != "decoding":
        return {"input_ids": ids, "labels": ids}
    cache = transformers.DynamicCache(config=plain.config)
    keyword = (
        "cache" if "cache" in inspect.signature(plain.forward).parameters else "past_key_values"
    )
    with torch.no_grad():
        plain(ids[:, :-1], **{keyword: cache})
    return {"input_ids": ids[:, -1:], keyword: cache}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("variant", choices=_VARIANTS)
    parser.add_argument("dtype", choices=("float32", "bfloat16"))
    parser.add_argument("--backward", action="store_true")
    arguments = parser.parse_args()
    plain = _load(getattr(torch, arguments.dtype), "eager")
    fast, inputs = _fast_model(arguments.variant, plain), _inputs(arguments.variant, plain)
    start = time.perf_counter()
    results = kernelgate.verify_model(fast, inputs, reference=plain, backward=arguments.backward)
    seconds = time.perf_counter() - start
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"{results}\n{results.verdict} in {seconds:.0f} s and {gigabytes:.1f} GB")


if __name__ == "__main__":
    main()
