"""Hands each planned call to the engine, or tells it why the call cannot be judged."""

import dataclasses
import fnmatch
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .. import _core
from .._call.torch.module_state import uncompiled
from .._define.tracing.rounding import name_of
from .calls import RETURNED, Call
from .cases import Trace, storage_type
from .naming import spelled
from .own_code import OwnCode, has_diverged
from .planning import Planner
from .plans import Plan
from .trees import Path
from .weights import Difference, Weights


@dataclass
class Subject:
    """What a result is about. The engine reads its members."""

    id: str
    module: str
    kind: str
    dtype: str
    shape: Sequence[int] = ()
    allow: Sequence[str] = ()
    replay: str = ""
    unchecked: list[str] = field(default_factory=list)
    # A line to add if its values fail.
    remark: str = ""

    def aspect(self, name: str) -> "Subject":
        return dataclasses.replace(self, id=f"{self.id}:{name}", unchecked=[])


def is_named(path: str, patterns: Sequence[str]) -> bool:
    """A pattern that names a module names all inside it too."""
    return any(fnmatch.fnmatchcase(f"{path}.", f"{pattern}.*") for pattern in patterns)


def _with_remedy(plan: Plan, cause: str) -> str:
    if "draws random numbers" in cause and any(m.training for m in plan.module.modules()):
        return "it draws random numbers in training mode; call eval() on both models"
    if plan.call.is_compiled and "GB of memory" in cause:
        return f"{cause}; a compiled module is judged whole, so compile each layer by itself"
    return cause


def _remark_on(plan: Plan) -> str:
    fast, kind = plan.call.module, type(plan.module)
    hooks = [fast._forward_hooks, fast._forward_pre_hooks, fast._backward_hooks]
    is_patched = "forward" in vars(fast) or any(hooks)
    is_patched |= any(p._backward_hooks or not p.requires_grad for p in fast.parameters())
    is_stock = type(fast) is kind and kind.forward.__module__.startswith("torch.nn.modules.")
    if is_stock and not (is_patched or fast._modules or plan.call.is_compiled):
        return f"this is PyTorch's own {kind.__name__}, so the reference may have the same fault"
    overwriters = [child.call.path for child in plan.children.values() if child.is_destructive]
    if overwriters:
        return f"{overwriters[0]} overwrites an argument that the reference's leaves as it is"
    return ""


@dataclass
class Request:
    backward: bool
    allow: Sequence[str]
    exclude: Sequence[str]
    # The results of the reference's that the model need not return.
    unchecked: Sequence[str]


@dataclass
class Findings:
    run: _core.ModelRun
    planner: Planner
    weights: Weights
    request: Request
    # For each compiled call with checkpoints, the results that those have changed.
    moved: Mapping[Call, Sequence[Path]]
    # For each call, how its namesake has been patched along with it, if it has.
    patches: Mapping[Call, str]

    def add_all(self, plans: Sequence[Plan]) -> None:
        differences = dict(self.weights.differences)
        for plan in plans:
            subject = self._subject(plan)
            self.run.show_progress(subject.id)
            if is_named(subject.module, self.request.exclude):
                self.run.exclude(subject)
                continue
            self._add(plan, subject)
            self._add_difference(subject, differences.pop(subject.module, []))
        dtype = name_of(storage_type(plans[0]))
        for path, found in differences.items():
            if not is_named(path, self.request.exclude):
                self._add_difference(Subject(path, path, self._kind(path), dtype), found)

    def _kind(self, path: str) -> str:
        return type(uncompiled(self.planner.reference.modules[path])).__name__

    def _subject(self, plan: Plan) -> Subject:
        path = plan.call.path
        return Subject(
            plan.call.id,
            path,
            self._kind(path),
            name_of(storage_type(plan)),
            next((slot.values.shape for slot in plan.results.values()), ()),
            sorted(set(self.request.allow)),
            f"kernelgate.verify(*results.isolate({plan.call.id!r}))",
            remark=_remark_on(plan),
        )

    def _add_difference(self, subject: Subject, found: Sequence[Difference]) -> None:
        if found:
            weights = dataclasses.replace(subject.aspect("weights"), replay="")
            wrong = {each.name: (each.elements, each.roundings) for each in found}
            self.run.fail(weights, "\n".join(each.text for each in found), wrong)

    def _add(self, plan: Plan, subject: Subject) -> None:
        missing = [name for name in plan.missing if not is_named(name, self.request.unchecked)]
        if plan.fault:
            self.run.fail(subject, plan.fault, {})
        elif missing:
            advice = f"if that is meant, give unchecked={missing[0].partition('.')[0]!r}"
            self.run.fail(subject, f"it does not return {missing[0]}; {advice}", {})
        elif obstacle := plan.obstacle or self.patches.get(plan.call):
            self.run.leave_unjudged(subject, obstacle)
        else:
            try:
                self._judge(plan, subject)
            except _core.Error as error:
                if has_diverged(error):
                    self._add(self.planner.as_a_whole(plan), subject)
                else:
                    self.run.leave_unjudged(subject, _with_remedy(plan, str(error)))

    def _judge(self, plan: Plan, subject: Subject) -> None:
        reference = self.planner.reference
        code = OwnCode(reference, plan, self.weights, self.request.backward)
        trace = Trace(code, reference.device, self.request.allow)
        if code.detached:
            lost = ", ".join(code.detached[:3])
            self.run.fail(subject, f"no gradient passes back through {lost}", {})
            return
        subject.unchecked = plan.unchecked + ["gradients (none arrived)"] * code.is_unreached
        for layer, outputs in trace.by_layer().items():
            own = subject if layer is None else self._subject_in(subject, layer)
            if is_named(own.module, self.request.exclude):
                self.run.exclude(own)
                continue
            for part, recorded in enumerate(trace.cases(own.kind, outputs)):
                self.run.judge(own.aspect(f"part{part + 1}") if part else own, recorded)
        if code.strays:
            self.run.leave_unjudged(
                subject.aspect("gradients"),
                f"{code.strays[0]} has a gradient, and the reference reads no weight like it here",
            )
        if moved := self.moved.get(plan.call):
            self.run.leave_unjudged(
                subject.aspect("compiled"),
                f"its {spelled(moved[0])} changes when it is compiled again with a checkpoint after"
                " each layer, so the code that was judged is not the code that it runs",
            )

    def _subject_in(self, compiled: Subject, layer: Call) -> Subject:
        self.run.show_progress(layer.id)
        kind, shape = self._kind(layer.path), layer.after[RETURNED].values.shape
        return Subject(layer.id, layer.path, kind, compiled.dtype, shape, compiled.allow)
