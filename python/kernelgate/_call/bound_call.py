"""One call of a Python function: making it, and storing what it returns as the outputs."""

import contextlib
import functools
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from .. import _core
from .._core import Error, Tensor
from .arguments import views
from .frameworks import Finish, Framework, named
from .staging import Staged
from .verdicts import OutOfBoundsError, OutOfTimeError, ResultError, refuses_a_view


class AnyKernel(Protocol):
    """The interface that the engine's bindings need from a kernel."""

    op: _core.Operator
    dtypes: Sequence[str]
    framework: Framework
    unchecked: Collection[str]

    def bind(self, staged: Staged, attributes: Mapping[str, Any]) -> "BoundCall": ...


@dataclass
class BoundCall:
    kernel: AnyKernel
    # A benchmark times this call and nothing else.
    invoke: Callable[[], object]
    staged: Staged
    # The outputs whose buffers the function has.
    written: set[str]
    # The first half of `invoke`, if that has a backward pass.
    forward_pass: Callable[[], Finish] | None = None
    # Whether it returned an output in memory that has no guard.
    has_allocated: bool = False

    @property
    def is_interpreted(self) -> bool:
        return self.kernel.framework.has_interpreted

    def _start(self) -> Finish:
        if self.forward_pass is not None:
            return self.forward_pass()
        returned = self.invoke()
        return lambda is_last=True: returned

    def _invoke_beside(self, others: Sequence["BoundCall"], backward_twice: bool) -> object:
        """In the order of a pipeline: all the forward passes, and then all the backward ones."""
        finishes = [self.kernel.framework.blocking(call._start()) for call in (self, *others)]
        if not backward_twice:
            returned, *_ = [finish() for finish in finishes]
            return returned
        try:
            finishes[0](is_last=False)
            return finishes[0]()
        except Exception as error:
            # Autograd itself refuses one whose saved tensors have changed, and that is not silent.
            raise NotImplementedError(f"a second backward raised {type(error).__name__}") from None

    def run(
        self, without_autograd: bool, backward_twice: bool, others: Sequence["BoundCall"]
    ) -> list[str]:
        """Calls the function, fills the outputs, and names those that it left out."""
        tensors = [tensor for members in self.staged.tensors.values() for tensor in members]
        framework = self.kernel.framework
        invoke = functools.partial(self._invoke_beside, others, backward_twice)
        try:
            with framework.without_autograd() if without_autograd else contextlib.nullcontext():
                returned, is_guarded = framework.call_guarded(invoke, self.kernel.op.name, tensors)
        except (NotImplementedError, ResultError, OutOfBoundsError, OutOfTimeError):
            raise
        except Exception as error:
            if not self.staged.views or not refuses_a_view(error):
                raise
            raise NotImplementedError(f"on a view it raised {type(error).__name__}") from None
        omitted = self._store(returned)
        self.has_allocated &= not is_guarded
        return omitted

    def _store(self, returned: object) -> list[str]:
        op, framework = self.kernel.op, self.kernel.framework
        tensors = self.staged.tensors

        def view(value: object) -> Tensor:
            is_flag = isinstance(value, bool)
            return framework.result_view(named("numpy").module.bool(value) if is_flag else value)

        try:
            checked = [spec for spec in op.outputs if spec.name not in self.kernel.unchecked]
            values = views(op, checked, results_by_name(op, returned), view)
            pairs = {
                name: _paired(name, results, tensors[name])
                for name, results in values.items()
                if tensors[name]
            }
        except Error as error:
            order = ", ".join(spec.name for spec in op.outputs)
            advice = f"\nreturn {order} in that order, or None for any, or a dict"
            raise Error(f"{error}{advice if self.forward_pass is None else ''}") from None
        if not framework.on_host:
            framework.synchronize()
        # A result may be a view of an input, which an output in place would overwrite.
        for spec in sorted(op.outputs, key=lambda spec: bool(spec.replaces)):
            # A buffer that the function had is judged as it left it, whatever it returned.
            if spec.name not in self.written:
                for result, output in pairs.get(spec.name, []):
                    framework.copy(result, output)
                    self.has_allocated = True
        self.staged.move_results_from_views()

        wanted = [spec.name for spec in op.outputs if tensors[spec.name]]
        omitted = [name for name in wanted if name not in values and name not in self.written]
        for name in omitted:
            if name in op.given:
                raise Error(f"the function must return {name}, from which the rest is judged")
        if not values and not self.written and wanted:
            raise Error(f"the function returned none of {', '.join(wanted)}")
        if omitted and omitted == wanted:
            raise NotImplementedError(f"the function does not return {', '.join(wanted)}")
        return omitted


def results_by_name(op: _core.Operator, returned: object) -> Mapping[str, object]:
    names = [spec.name for spec in op.outputs]
    if isinstance(returned, Mapping):
        if unknown := [name for name in returned if name not in names]:
            raise Error(f"the function returned {unknown[0]!r}, not one of {', '.join(names)}")
        return returned
    is_several = isinstance(returned, tuple if op.outputs[0].is_list else tuple | list)
    values: Any = returned if is_several else (returned,)
    if len(values) > len(names):
        raise Error(f"the function returned {len(values)} values for {', '.join(names)}")
    return dict(zip(names, values, strict=False))


def _paired(
    name: str, results: Sequence[Tensor], outputs: Sequence[Tensor]
) -> list[tuple[Tensor, Tensor]]:
    if len(results) != len(outputs):
        raise Error(f"the function returned {len(results)} tensors as {name}, not {len(outputs)}")
    pairs = list(zip(results, outputs, strict=True))
    for result, output in pairs:
        if result.dtype != output.dtype and (result.dtype, output.dtype) != ("bool", "u8"):
            raise Error(f"the function returned {name} in {result.dtype}, not {output.dtype}")
        if not _fits(result, output):
            raise Error(f"the function returned {name} of shape {result.shape}, not {output.shape}")
    return pairs


def _fits(returned: Tensor, output: Tensor) -> bool:
    """Axes of one element do not count, and a vector may have the axes that it stands for."""
    if len(output.shape) <= 1:
        return math.prod(returned.shape) == math.prod(output.shape)
    return [n for n in returned.shape if n != 1] == [n for n in output.shape if n != 1]
