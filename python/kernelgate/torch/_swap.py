"""Makes a model's modules use our kernels, and reports what it did."""

from collections import defaultdict

from torch import nn

from ._attributes import still_hold
from ._causal_loss import has_causal_loss, swap_loss
from ._modules import GELU, stand_in_kernel, use_stand_in
from ._recognition import Match, recognise, resembles_a_formula
from ._recording import Mismatch
from ._swapped import is_current, swap
from ._tied_embedding import tied_stand_ins


class SwapReport(int):
    """The number of changes. It prints and formats as that number."""

    # By each module's name: the kernel that it now uses, or why it was left alone.
    changed: dict[str, str]
    left: dict[str, str]

    def summary(self) -> str:
        """A line for each kernel, and for each reason."""
        groups = defaultdict(list)
        for verb, outcomes in (("changed", self.changed), ("left", self.left)):
            for name, outcome in outcomes.items():
                groups[verb, outcome].append(name or "the model")
        lines = [
            f"{verb} {first}{f' and {len(others)} more' if others else ''}: {outcome}"
            for (verb, outcome), (first, *others) in groups.items()
        ]
        return "\n".join(lines) or "changed nothing"


def _is_candidate(module: nn.Module) -> bool:
    """An MLP with a GELU module gets our kernel through that module's stand-in."""
    if not resembles_a_formula(module):
        return False
    has_gelu = any(
        isinstance(child, GELU) or stand_in_kernel(type(child)) == "gelu"
        for child in module.children()
    )
    is_ours = type(module).forward.__module__ == GELU.__module__
    return not (has_gelu or is_ours or is_current(module))


def _swap_module(module: nn.Module, matches: dict[type, Match]) -> str | None:
    """Returns the kernel, if it changes the module. `matches` has each class's latest match."""
    kind = type(module)
    kernel = stand_in_kernel(kind)
    if kernel is None and not _is_candidate(module):
        return None
    if "forward" in vars(module):
        raise Mismatch("its forward is replaced on the instance")
    if kernel is not None:
        use_stand_in(module)
        return kernel
    if kind not in matches or not still_hold(matches[kind].assumptions, module):
        matches[kind] = recognise(module)
    swap(module, matches[kind])
    return matches[kind].formula.kernel


def swap_modules(model: nn.Module) -> SwapReport:
    """Makes the model use our kernels where they compute what its modules do, in place.

    Parameters and hooks stay as they are. The result is the number of changes, as an int that also
    has `changed`, `left` and `summary()`.
    """
    changed, left = {}, {}
    matches: dict[type, Match] = {}
    tied = tied_stand_ins(model)
    for name, module in model.named_modules():
        if module in tied:
            module.__class__ = tied[module]
            changed[name] = "tied_embedding"
        if has_causal_loss(module):
            swap_loss(module)
            changed[f"{name}.loss_function".lstrip(".")] = "cross_entropy"
        try:
            if kernel := _swap_module(module, matches):
                changed[name] = kernel
        except Mismatch as mismatch:
            left[name] = str(mismatch)
    report = SwapReport(len(changed))
    report.changed, report.left = changed, left
    return report
