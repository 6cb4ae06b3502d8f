from collections.abc import Callable, Mapping, Sequence

from ._kernel import Kernel

version: str

class Error(Exception): ...

class Tensor:
    @staticmethod
    def view(source: object, to_write: bool, is_bf16: bool = False) -> Tensor: ...
    @property
    def dtype(self) -> str: ...
    @property
    def shape(self) -> list[int]: ...
    def dlpack(self, as_bits: bool = False) -> object: ...
    def copy_from(self, source: Tensor, /) -> None: ...

class Input:
    name: str
    is_list: bool
    is_optional: bool

class Output:
    name: str
    is_list: bool
    is_optional: bool
    replaces: str

class Attribute:
    name: str
    is_key: bool
    default: float | str | None
    type: type

class Schema:
    name: str
    dtypes: list[str]
    inputs: list[Input]
    attributes: list[Attribute]
    outputs: list[Output]
    given: list[str]

def operators() -> list[str]: ...
def schema(op: str, /) -> Schema: ...

class NewOutput:
    dtype: str
    shape: list[int]
    on_host: bool

class Problem:
    @staticmethod
    def of(
        schema: Schema, inputs: Mapping[str, list[Tensor]], attributes: Mapping[str, str], /
    ) -> Problem: ...
    def infer(self, output: Output, /) -> list[NewOutput]: ...
    def run(self, outputs: Mapping[str, list[Tensor]], stream: tuple[int, int] | None) -> None: ...
    def save(self, outputs: Mapping[str, list[Tensor]], path: bytes, /) -> None: ...

class Outcome:
    passed: bool
    text: bytes
    json: str

def save_results(json: str, path: bytes, /) -> None: ...
def perform(
    words: Sequence[bytes],
    kernels: dict[str, list[Kernel]],
    role: str,
    on_gpu: bool,
    spell_replay: Callable[[list[str]], str],
    show_progress: bool,
    /,
) -> Outcome: ...
