"""Definitions, workloads and solutions in the form of FlashInfer Trace."""

import json
from pathlib import Path

import kernelgate
import pytest
from kernelgate import Error

torch = pytest.importorskip("torch")

REFERENCE = """
import torch

@torch.no_grad()
def run(q, cache, kv_indptr, kv_indices, sm_scale):
    assert kv_indptr[-1].item() == len(kv_indices)
    out = torch.zeros_like(q)
    for b in range(len(q)):
        keys = cache[kv_indices[kv_indptr[b] : kv_indptr[b + 1]].long()].flatten(0, 1)
        out[b] = (keys @ q[b] * sm_scale).softmax(0) @ keys
    return out
"""
VARIABLES = ["batch_size", "num_pages", "len_indptr", "num_kv_indices"]
DEFINITION = {
    "name": "paged",
    "axes": {name: {"type": "var"} for name in VARIABLES}
    | {"page_size": {"type": "const", "value": 2}, "dim": {"type": "expr", "expression": "4 * 2"}},
    "constraints": ["len_indptr == batch_size + 1", "num_kv_indices == kv_indptr[-1].item()"],
    "inputs": {
        "q": {"shape": ["batch_size", "dim"], "dtype": "float32"},
        "cache": {"shape": ["num_pages", "page_size", "dim"], "dtype": "float32"},
        "kv_indptr": {"shape": ["len_indptr"], "dtype": "int32"},
        "kv_indices": {"shape": ["num_kv_indices"], "dtype": "int32"},
        "sm_scale": {"shape": None, "dtype": "float32"},
    },
    "outputs": {"output": {"shape": ["batch_size", "dim"], "dtype": "float32"}},
    "reference": REFERENCE,
}


def write(path, record):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    # As an editor on Windows saves it.
    Path(path).write_text(json.dumps(record, indent=1), encoding="utf-8-sig", newline="\r\n")
    return path


def solution(scale="sm_scale", **spec):
    main = f"""
from . import plain

def run(q, cache, kv_indptr, kv_indices, sm_scale, output):
    output[:] = plain.run(q, cache, kv_indptr, kv_indices, {scale})
"""
    sources = {"main.py": main, "plain.py": REFERENCE}
    return {
        "definition": "paged",
        "spec": {"language": "python", "entry_point": "main.py::run"} | spec,
        "sources": [{"path": path, "content": content} for path, content in sources.items()],
    }


def write_workloads():
    from safetensors.torch import save_file

    Path("data/blob").mkdir(parents=True)
    stored = {"kv_indptr": [0, 1, 3], "kv_indices": [4, 0, 2]}
    save_file(
        {name: torch.tensor(v).int() for name, v in stored.items()}, "data/blob/a.safetensors"
    )
    inputs = {
        name: {"type": "safetensors", "path": "./blob/a.safetensors", "tensor_key": name}
        for name in stored
    }
    inputs |= {"q": {"type": "random"}, "sm_scale": {"type": "scalar", "value": 0.25}}
    lines = [
        {
            "definition": "paged",
            "workload": {
                "axes": dict(zip(VARIABLES, [2, pages, 3, 3], strict=True)),
                "inputs": inputs,
            },
        }
        for pages in (900, 5)
    ]
    Path("data/workloads").mkdir()
    Path("data/workloads/paged.jsonl").write_text(
        "".join(json.dumps(line) + "\n\n" for line in lines)
    )
    return "data/workloads/paged.jsonl"


def reference():
    names = {}
    exec(REFERENCE, names)
    return names["run"]


def test_a_definition_gets_valid_indices_at_any_size():
    op = kernelgate.define(write("paged.json", DEFINITION))
    results = kernelgate.verify(reference(), op, shape=[(1, 1, 1), (9, 2, 40)], profile="smoke")
    assert [case.verdict for case in results.cases] == ["pass", "pass"]
    assert not kernelgate.verify(lambda *all: reference()(*all[:4], 8**-0.5), op, profile="smoke")


def test_workloads_give_the_sizes_and_tensors_from_the_smallest():
    seen = []

    def kernel(q, cache, kv_indptr, kv_indices, sm_scale):
        seen.append((len(cache), kv_indices.tolist(), sm_scale))
        return reference()(q, cache, kv_indptr, kv_indices, sm_scale)

    options = {"reference": write("paged.json", DEFINITION), "workloads": write_workloads()}
    assert kernelgate.verify(kernel, **options, case=["paged/f32/1/normal", "paged/f32/2/normal"])
    assert (seen[0], seen[-1]) == ((5, [4, 0, 2], 0.25), (900, [4, 0, 2], 0.25))


@pytest.mark.slow
def test_one_command_judges_a_solution(run):
    def judge(path, *flags):
        command = ["python", "-m", "kernelgate.flashinfer", write("paged.json", DEFINITION), path]
        return run(*command, *flags)

    Path("plain.py").write_text(REFERENCE)
    done = judge(
        "plain.py", "--workloads", write_workloads(), "--elements", "1000", "--profile", "smoke"
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "1 workloads were left out" in done.stdout
    assert judge(write("sound.json", solution()), "--profile", "smoke").returncode == 0
    done = judge(write("faulty.json", solution("1.0")), "--profile", "smoke")
    assert done.returncode == 1
    assert "replay: python -m kernelgate.flashinfer paged.json faulty.json" in done.stdout
    assert "only Python and Triton" in judge(write("cuda.json", solution(language="cuda"))).stderr


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"reference": ""}, "has no reference"),
        ({"reference": "import no_such_module"}, "does not run: ModuleNotFoundError"),
        ({"inputs": {"q": {"dtype": "float32"}}}, "not a FlashInfer Trace definition.*shape"),
        ({"inputs": {"odd": {"shape": ["dim"], "dtype": "int32"}}}, "odd needs a workload"),
    ],
)
def test_a_bad_definition_is_refused_with_the_cause(change, cause):
    with pytest.raises(Error, match=cause):
        kernelgate.define(write("bad.json", DEFINITION | change))
