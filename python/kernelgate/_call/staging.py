"""The tensors of one call, as a framework's function gets them."""

from dataclasses import dataclass, field
from typing import Any

from .._core import StridedView
from .arguments import Tensors
from .frameworks import Framework


@dataclass
class Staged:
    framework: Framework
    # A list, which may be empty, for each argument. All are dense.
    tensors: Tensors
    # Strided views that replace some of the inputs.
    views: dict[str, list[StridedView]]
    # The framework's tensors from an earlier call on the same buffers, by argument.
    kept: dict[str, list[Any]]
    # For each input that the function overwrites, the output that it becomes.
    _overwritten: dict[str, str] = field(default_factory=dict)

    def let_overwrite(self, name: str, output: str) -> None:
        self._overwritten[name] = output
        # No caller may have a broadcast tensor written to.
        if any(0 in view.strides for view in self.views.get(name, [])):
            del self.views[name]
        for buffer, given in zip(self.tensors[output], self.tensors[name], strict=True):
            self.framework.copy(given, buffer)

    def wrap(self, name: str) -> list[Any]:
        if name in self.views:
            return list(map(self._wrap_view, self.views[name]))
        tensors = self.tensors[self._overwritten.get(name, name)]
        if name in self.kept:
            self.kept[name] = list(map(self.framework.wrap_again, self.kept[name], tensors))
        else:
            self.kept[name] = list(map(self.framework.wrap, tensors))
        return list(self.kept[name])

    def _wrap_view(self, view: StridedView) -> Any:
        buffer = self.framework.wrap(view.buffer)
        return self.framework.as_strided(buffer, view.shape, view.strides, view.offset)

    def move_results_from_views(self) -> None:
        for name, output in self._overwritten.items():
            for view, buffer in zip(self.views.get(name, []), self.tensors[output], strict=False):
                view.move_result_to(buffer)
