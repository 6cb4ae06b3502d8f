from collections.abc import Callable, Mapping, Sequence
from enum import Enum

from ._model.cases import RecordedCase
from ._model.findings import Subject
from ._run.engine import Functions

version: str

class Error(Exception): ...

class Tensor:
    @staticmethod
    def view(source: object, to_write: bool, bits_of: str = "") -> Tensor: ...
    @property
    def dtype(self) -> str: ...
    @property
    def shape(self) -> list[int]: ...
    @property
    def address(self) -> int: ...
    @property
    def on_host(self) -> bool: ...
    def as_bytes(self) -> Tensor: ...
    def dlpack(self, as_bits: bool = False) -> object: ...
    def copy_from(self, source: Tensor, /) -> None: ...

class StridedView:
    buffer: Tensor
    shape: list[int]
    strides: list[int]
    offset: int
    def move_result_to(self, output: Tensor, /) -> None: ...

def read_tensor(source: bytes, /) -> Tensor: ...
def long_name(dtype: str, /) -> str: ...
def short_name(dtype: str, /) -> str: ...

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

class Operator:
    name: str
    dtypes: list[str]
    inputs: list[Input]
    attributes: list[Attribute]
    outputs: list[Output]
    given: list[str]
    axis_attribute: str

def library_operators() -> list[str]: ...
def operator(name: str, /) -> Operator: ...
def define(json: str, examples: Mapping[str, Tensor], tracer: object, /) -> Operator: ...
def save_definition(op: Operator, dtypes: Sequence[str], path: bytes, /) -> None: ...

class CaseGraph:
    def __init__(
        self, json: str, tables: Mapping[str, Tensor], steering: Sequence[str], /
    ) -> None: ...
    def cost(self, storage: str, /) -> list[float]: ...
    def evaluate(
        self, inputs: Mapping[str, Tensor], storage: str, allow: Sequence[str], may_sample: bool, /
    ) -> dict[str, tuple[Tensor, Tensor]]: ...

class NewOutput:
    dtype: str
    shape: list[int]
    on_host: bool

class CaseInputs:
    @staticmethod
    def of(
        op: Operator, inputs: Mapping[str, list[Tensor]], attributes: Mapping[str, str], /
    ) -> CaseInputs: ...
    def infer(self, output: Output, /) -> list[NewOutput]: ...
    def run(
        self, outputs: Mapping[str, list[Tensor]], threads: int, stream: tuple[int, int] | None
    ) -> None: ...
    def save(self, outputs: Mapping[str, list[Tensor]], path: bytes, /) -> None: ...

class Layouts(Enum):
    dense_only = 0
    forward_strides = 1
    any_strides = 2

class Command(Enum):
    verify = 0x200
    bench = 0x400
    compare = 0x800
    audit = 0x1000
    problem = 0x2000
    peers = 0x4000
    pytest = 0x8000
    replay = 0x10000
    model = 0x20000

class OptionSpec:
    name: str
    flag: str
    help: str
    value_name: str
    python_type: str
    is_positional: bool
    may_repeat: bool

class Options:
    dtypes_are_named: bool
    layouts: Layouts
    budget: float
    def set(self, option: OptionSpec, word: bytes, /) -> None: ...
    def words(self, option: OptionSpec, /) -> list[bytes]: ...
    def replay_arguments(self, command: Command, /) -> list[bytes]: ...

def options_of(command: Command, /) -> list[OptionSpec]: ...
def option_named(name: str, /) -> OptionSpec: ...
def default_options(command: Command, /) -> Options: ...
def save_results(file_text: str, path: bytes, /) -> None: ...
def report(file_texts: Sequence[str], folder: bytes, is_complete: bool, /) -> str: ...

class Task(Enum):
    verify = 0
    probe = 1
    bench = 2
    compare = 3
    selftest = 4

def run(
    task: Task,
    options: Options,
    functions: Functions,
    worker: Sequence[bytes],
    spell_replay: Callable[[Options], bytes],
    is_watched: bool,
    /,
) -> tuple[bool, str, str, str, list[str]]: ...
def serve(task: Task, load: Callable[[], Functions], /) -> None: ...
def pause_time_limit(is_paused: bool, /) -> None: ...

class ModelRun:
    def __init__(self, options: Options, backend: str, calls: int, is_watched: bool, /) -> None: ...
    def show_progress(self, label: str, /) -> None: ...
    def judge(self, subject: Subject, recorded: RecordedCase, /) -> None: ...
    def fail(
        self, subject: Subject, message: str, weights: Mapping[str, tuple[int, float]], /
    ) -> None: ...
    def leave_unjudged(self, subject: Subject, cause: str, /) -> None: ...
    def exclude(self, subject: Subject, /) -> None: ...
    def finish(self) -> tuple[bool, str, str, str, list[str]]: ...
