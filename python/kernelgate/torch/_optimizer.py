"""AdamW that unscales, clips and steps in two passes over the gradients."""

import itertools
import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

from .. import _core
from .._call.library import run
from ._guards import UNSAFE_TO_CAPTURE, refuse_capture, refuse_forward_mode
from ._library import dense, ops
from ._shapes import compute_type
from ._sharding import has_fsdp_shards, is_distributed

_ADAMW = _core.operator("adamw")

# How many elements are compared with their masters at once, so that the temporaries stay in cache.
_BLOCK = 2**20

# The options of torch.optim.AdamW that would change a step, each with the value that ours has.
_FIXED_OPTIONS = {
    "amsgrad": False,
    "maximize": False,
    "differentiable": False,
    "decoupled_weight_decay": True,
}


def _follow_writes(param: Tensor, master: Tensor) -> None:
    """Copies to a dense master each element of its parameter to which it no longer rounds.

    PyTorch does not count a write through `.data`, so only the values can tell.
    """
    if not param.is_cpu:
        # To test for a write first would wait for the device.
        torch.where(master.to(param.dtype) == param, master, param, out=master)
        return
    for start in range(0, param.numel(), _BLOCK):
        narrow, wide = (tensor.view(-1)[start : start + _BLOCK] for tensor in (param, master))
        if wide.to(narrow.dtype).view(torch.uint8).bitwise_xor_(narrow.view(torch.uint8)).max():
            torch.where(wide.to(narrow.dtype) == narrow, wide, narrow, out=wide)


def _step_alike(
    state: dict[str, list[Tensor]], step: float, scale: Tensor, lr: float, **attributes: float
) -> None:
    """For parameters of one type and device that have taken as many steps."""
    first = state["params"][0]

    def scalar(value: float) -> Tensor:
        return torch.tensor([value], dtype=compute_type(first), device=first.device)

    # The kernel rounds each beta to the compute type, and its power must be of that value.
    powers = {
        f"{beta}_pow": scalar(scalar(attributes[beta]).item() ** step)
        for beta in ("beta1", "beta2")
    }
    inputs = {name: dense(tensors) for name, tensors in state.items()}
    for param, master in zip(inputs["params"], inputs.get("master_params", []), strict=False):
        _follow_writes(param, master)
    outputs = {f"{name}_out": tensors for name, tensors in inputs.items() if name != "grads"}
    scalars = {
        "learning_rate": scalar(lr),
        "grad_scale": scale.to(first.device, compute_type(first)),
    }
    run(_ADAMW, {**inputs, **outputs, **powers, **scalars, **attributes})
    for name in state.keys() - {"grads"}:
        for kept, stepped in zip(state[name], inputs[name], strict=True):
            if stepped is not kept:
                kept.copy_(stepped)


@torch.library.custom_op(
    "kernelgate::adamw_step_",
    mutates_args=("params", "moment1", "moment2", "masters", "steps"),
    tags=UNSAFE_TO_CAPTURE,
)
def _step(
    params: list[Tensor],
    grads: list[Tensor],
    moment1: list[Tensor],
    moment2: list[Tensor],
    masters: list[Tensor],
    steps: list[Tensor],
    scale: Tensor,
    found_inf: Tensor | None,
    lr: Tensor,
    beta1: float,
    beta2: float,
    epsilon: float,
    weight_decay: float,
) -> None:
    """An operator, so that torch.compile does not look inside. A scale of NaN skips the step.

    `masters` has a tensor for each 16-bit parameter, in their order.
    """
    refuse_capture("AdamW", "step count")
    # A GradScaler expects some steps to overflow.
    if found_inf is not None and found_inf.item():
        return
    if math.isnan(scale.item()):
        warnings.warn("AdamW skipped a step whose gradients are not finite", stacklevel=1)
        return
    next_master = iter(masters)
    batches: dict[Any, dict[str, list[Tensor]]] = defaultdict(lambda: defaultdict(list))
    for param, grad, first, second, step in zip(
        params, grads, moment1, moment2, steps, strict=True
    ):
        batch = batches[step.add_(1).item(), param.dtype, param.device]
        members = {"params": param, "grads": grad, "moment1": first, "moment2": second}
        if param.dtype != compute_type(param):
            members["master_params"] = next(next_master)
        for name, tensor in members.items():
            batch[name].append(tensor)
    attributes = {"beta1": beta1, "beta2": beta2, "epsilon": epsilon, "weight_decay": weight_decay}
    for (count, *_), batch in batches.items():
        _step_alike(batch, count, scale, lr.item(), **attributes)


refuse_forward_mode("adamw_step_")


def _norm_of(grads: list[Tensor]) -> Tensor:
    """In float64, on the CPU."""
    alike = defaultdict(list)
    for grad in grads:
        alike[grad.dtype, grad.device].append(grad)
    norms = [ops.global_norm(some)[0].to("cpu", torch.float64) for some in alike.values()]
    if not norms:
        return torch.zeros((), dtype=torch.float64, device="cpu")
    return norms[0][0] if len(norms) == 1 else ops.global_norm(norms)[0][0]


class AdamW(torch.optim.Optimizer):
    """torch.optim.AdamW, with float32 state and master weights for 16-bit parameters.

    With `max_grad_norm` it clips as clip_grad_norm_ does, and under a GradScaler it unscales. The
    gradients themselves are not changed.
    """

    def __init__(
        self,
        params: Iterable[Any],
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        *,
        max_grad_norm: float | None = None,
    ) -> None:
        for name, value in {"lr": lr, "eps": eps, "weight_decay": weight_decay}.items():
            if not value >= 0:
                raise ValueError(f"{name} must not be negative, and is {value}")
        if not all(0 <= beta < 1 for beta in betas):
            raise ValueError(f"betas must be in [0, 1), and are {betas}")
        if max_grad_norm is not None and not max_grad_norm > 0:
            raise ValueError(f"max_grad_norm must be positive, and is {max_grad_norm}")
        super().__init__(
            params, {"lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay}
        )
        self.max_grad_norm = max_grad_norm
        # A compiled step can fill a tensor of its optimiser, but not set an attribute. PyTorch 2.11
        # would take one without axes for a Python float, and drop the write.
        self._grad_norm = torch.tensor([math.nan], dtype=torch.float64, device="cpu")

    @property
    def grad_norm(self) -> Tensor:
        """Of the last step's gradients, unscaled but not clipped. NaN without `max_grad_norm`."""
        return self._grad_norm.reshape(()).clone()

    @property
    def _step_supports_amp_scaling(self) -> bool:
        """If so, a GradScaler leaves the unscaling to step() and sets `grad_scale` and `found_inf`.

        A ShardedGradScaler tells the other ranks of an overflow only when it unscales by itself.
        """
        return not has_fsdp_shards(self._params())

    def __getstate__(self) -> dict[str, Any]:
        extra = {"max_grad_norm": self.max_grad_norm, "_grad_norm": self._grad_norm}
        return {**super().__getstate__(), **extra}

    def _params(self) -> list[Tensor]:
        return [param for group in self.param_groups for param in group["params"]]

    def _require_supported(self, grads: list[Tensor]) -> None:
        if not torch.compiler.is_compiling():
            refuse_capture("AdamW", "step count")
        if any(grad.is_sparse or grad.is_complex() for grad in grads):
            raise RuntimeError("this AdamW takes neither sparse nor complex gradients")
        if any(is_distributed(grad) for grad in grads):
            raise RuntimeError("this AdamW takes no distributed tensors; use torch.optim.AdamW")
        for group in self.param_groups:
            for name, value in _FIXED_OPTIONS.items():
                if bool(group.get(name, value)) != value:
                    raise RuntimeError(f"this AdamW has only {name}={value}")
            if "max_grad_norm" in group:
                raise RuntimeError(
                    "max_grad_norm is of all groups together, so give it to AdamW itself. Under "
                    "ZeroRedundancyOptimizer, leave it out and call clip_grad_norm_ before step()."
                )
        if self.max_grad_norm is not None and has_fsdp_shards(self._params()):
            raise RuntimeError(
                "under FSDP, max_grad_norm would see only this rank's shard of the gradients. "
                "Leave it out, and call the FSDP model's clip_grad_norm_ before step()."
            )

    def _state_of(self, param: Tensor) -> dict[str, Tensor]:
        state: dict[str, Tensor] = self.state[param]
        wide = compute_type(param)
        if "step" not in state:
            state["step"] = torch.zeros((), dtype=torch.float32, device="cpu")
            state["exp_avg"] = param.new_zeros(param.shape, dtype=wide)
            state["exp_avg_sq"] = param.new_zeros(param.shape, dtype=wide)
        if param.dtype == wide:
            state.pop("master_param", None)
        elif "master_param" not in state:
            state["master_param"] = param.detach().to(wide).contiguous()
        return state

    def _gradient_scale(self, grads: list[Tensor]) -> Tensor:
        """What unscales and clips the gradients, or NaN if their norm is not finite."""
        scale = torch.ones((), dtype=torch.float64, device="cpu")
        if getattr(self, "grad_scale", None) is not None:
            scale = scale / self.grad_scale.cpu().reshape(())
        if self.max_grad_norm is None:
            return scale
        norm = _norm_of(grads) * scale
        self._grad_norm.copy_(norm)
        clipped = scale * (self.max_grad_norm / (norm + 1e-6)).clamp(max=1)
        return torch.where(norm.isfinite(), clipped, math.nan)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = None if closure is None else closure()
        stepped = [
            [param for param in group["params"] if param.grad is not None]
            for group in self.param_groups
        ]
        grads = [param.grad for params in stepped for param in params]
        self._require_supported(grads)
        with torch.no_grad():
            scale = self._gradient_scale(grads)
            for group, params in zip(self.param_groups, stepped, strict=True):
                if params:
                    self._step_group(group, params, scale)
        return loss

    def _step_group(self, group: dict[str, Any], params: list[Tensor], scale: Tensor) -> None:
        states = [self._state_of(param) for param in params]
        _step(
            params,
            [param.grad for param in params],
            [state["exp_avg"] for state in states],
            [state["exp_avg_sq"] for state in states],
            [state["master_param"] for state in states if "master_param" in state],
            [state["step"] for state in states],
            scale,
            getattr(self, "found_inf", None),
            torch.ones((), dtype=torch.float64, device="cpu") * group["lr"],
            *group["betas"],
            group["eps"],
            group["weight_decay"],
        )

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Also takes a state dict of torch.optim.AdamW."""
        hooked: dict[str, Any] = {}

        # The base class would round the state to each parameter's own type.
        def withhold_state(_: object, given: dict[str, Any]) -> dict[str, Any]:
            hooked.update(given)
            return {**given, "state": {}}

        # These two run between the user's pre-hooks and post-hooks.
        with (
            self.register_load_state_dict_pre_hook(withhold_state),
            self.register_load_state_dict_post_hook(lambda _: self._load(hooked), prepend=True),
        ):
            super().load_state_dict(state_dict)

    def _load(self, state_dict: dict[str, Any]) -> None:
        for group in self.param_groups:
            # torch.optim.AdamW also overrides this option in a checkpoint of Adam's.
            group.pop("decoupled_weight_decay", None)
        numbers = itertools.chain(*(group["params"] for group in state_dict["param_groups"]))
        for number, param in zip(numbers, self._params(), strict=True):
            for name, saved in state_dict["state"].get(number, {}).items():
                place = (
                    ("cpu", torch.float32)
                    if name == "step"
                    else (param.device, compute_type(param))
                )
                self.state[param][name] = torch.as_tensor(saved).to(*place, copy=True).contiguous()
