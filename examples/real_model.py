"""Captures what enters each layer norm of a language model, forwards and backwards, as case files.
Then it verifies every backend and PyTorch on them.

It needs kernelgate with its extra [torch], and transformers.
"""

import argparse
import functools
import subprocess
import sys
import sysconfig
from pathlib import Path

import kernelgate
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

TEXT = """A kernel can be wrong for years without anyone noticing. Its tests draw small matrices
from a normal distribution, and compare the results under a tolerance that somebody once picked. A
trained model is less polite. A few of its channels grow a thousand times larger than the rest, its
gradients span many orders of magnitude, and its batches have tens of thousands of rows. The loss
still falls, only a little more slowly than it should, and so nobody goes looking for the cause."""


def save_layer(
    stem: Path, layer: torch.nn.LayerNorm, inputs: tuple[torch.Tensor], y: torch.Tensor
) -> None:
    """A forward hook. It saves the gradient's case once the backward pass reaches the layer."""
    # Weights that are mapped from a checkpoint may be misaligned, which our kernels refuse.
    scale = layer.weight.detach().clone()
    shared = {"x": inputs[0].detach(), "scale": scale, "epsilon": layer.eps, "begin_norm_axis": -1}
    kernelgate.save_case(f"{stem}.safetensors", "layer_norm", bias=layer.bias, **shared)
    _, mean, variance = kernelgate.ops.layer_norm(**shared)
    save_gradient = functools.partial(
        kernelgate.save_case, f"{stem}-grad.safetensors", "layer_norm_grad", **shared
    )
    y.register_hook(lambda dy: save_gradient(mean=mean, variance=variance, dy=dy))


def capture(name: str, dtype: str, text: str, folder: Path) -> None:
    model = AutoModelForCausalLM.from_pretrained(name, dtype=getattr(torch, dtype))
    for path, layer in model.named_modules():
        if isinstance(layer, torch.nn.LayerNorm):
            layer.register_forward_hook(functools.partial(save_layer, folder / f"{dtype}-{path}"))
    tokens = AutoTokenizer.from_pretrained(name)(text, return_tensors="pt", truncation=True)
    model(**tokens, labels=tokens["input_ids"]).loss.backward()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the case files and the results")
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a hub's name or a folder")
    parser.add_argument("--text", default=TEXT)
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    for dtype in ("float32", "bfloat16"):
        capture(given.model, dtype, given.text, given.folder)

    files = sorted(given.folder.glob("*.safetensors"))
    program = Path(sysconfig.get_path("scripts")) / "kernelgate"
    ours = subprocess.run([program, "verify", *files, "--json", given.folder / "ours.json"])
    audit = [sys.executable, "-m", "kernelgate.audit", "torch"]
    theirs = subprocess.run([*audit, *files, "--json", given.folder / "torch.json"])
    return max(ours.returncode, theirs.returncode)


if __name__ == "__main__":
    sys.exit(main())
