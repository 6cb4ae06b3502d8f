"""What differs between NumPy, PyTorch, PaddlePaddle and JAX. Each is imported when first used."""

import contextlib
import functools
import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

from .._core import Error, Layouts, Tensor, long_name

if TYPE_CHECKING:
    from .torch.device import Device

Named = Mapping[str, Any]
_OLDEST_TORCH = (2, 11)


class Finish(Protocol):
    """What is left of a call after its forward pass. It returns all the results."""

    def __call__(self, is_last: bool = True) -> Any: ...


class Framework(ABC):
    name: str
    layouts = Layouts.forward_strides
    has_gradients = False
    # Whether a kernel of the present run has been launched in Triton's interpreter.
    has_interpreted = False
    takes_misaligned = True
    # Whether `blocking` makes a function wait for its work on the device too.
    is_blocking = False
    # The engine's memory on a device that is not the host, if the framework provides that.
    own_device: "Device | None" = None

    def __init__(self, device: str = "cpu") -> None:
        """`device` is where a kernel gets its tensors."""
        self.module: Any = importlib.import_module(self.name)
        self.on_host = device == "cpu"

    def copy(self, source: Tensor, target: Tensor) -> None:
        target.copy_from(source)

    def result_view(self, tensor: Any) -> Tensor:
        """Our tensor for one that a kernel has returned. It may be of any framework."""
        framework = framework_of(tensor)
        return framework.view(framework.dense(tensor))

    def wrap(self, tensor: Tensor) -> Any:
        """The framework's own tensor on the same memory."""
        return self.module.from_dlpack(tensor.dlpack())

    def wrap_again(self, earlier: Any, tensor: Tensor) -> Any:
        """`wrap`, for memory that has new contents since `earlier` was made of it.

        Where it can, it gives the same object, as a training loop passes its weights.
        """
        return self.wrap(tensor)

    def as_strided(self, buffer: Any, shape: list[int], strides: list[int], offset: int) -> Any:
        """A view of a vector. The strides and the offset count elements."""
        if any(stride < 0 for stride in strides):
            raise NotImplementedError(f"{self.name} has no negative strides")
        return self.module.as_strided(buffer, shape, strides, offset)

    @abstractmethod
    def view(self, tensor: Any, to_write: bool = False) -> Tensor:
        """Our tensor on the same memory. Raises Error unless that is dense and row-major."""

    def view_to_write(self, tensor: Any, to_read: Tensor | None) -> Tensor:
        """`to_read` is a view that the call already has of the tensor, if it has one."""
        return self.view(tensor, to_write=True)

    @abstractmethod
    def dense(self, tensor: Any) -> Any:
        """The tensor, or a copy that `view` takes."""

    @abstractmethod
    def empty(self, dtype: str, shape: Sequence[int], gpu: int | None) -> Any: ...

    @abstractmethod
    def gpu_of(self, tensor: Any) -> int | None: ...

    def is_recorded(self, tensor: Any) -> bool:
        """Whether the framework's own operators on it would now be recorded for a gradient."""
        return False

    def threads(self) -> int:
        """How many our kernels may use on its tensors. 0 is OpenMP's default."""
        return 0

    def stream_of(self, gpu: int) -> int:
        raise Error(f"{self.name} has no tensors on a GPU")

    def synchronize(self) -> None:
        """Waits for all work on the current GPU."""
        raise Error(f"{self.name} has no tensors on a GPU")

    @contextlib.contextmanager
    def sweeping(self, budget: float) -> Iterator[None]:
        """Wraps all the calls of a run that has `budget` seconds."""
        yield

    def call_guarded(
        self, invoke: Callable[[], object], op: str, tensors: Sequence[Tensor]
    ) -> tuple[object, bool]:
        """The result of a call that is judged, and whether all of it had guards."""
        return invoke(), False

    def blocking(self, function: Callable[..., object]) -> Callable[..., object]:
        """The function, made to return only when its work on the host is done."""
        return function

    def without_autograd(self) -> contextlib.AbstractContextManager[object]:
        """Wraps a call that is made for inference."""
        return contextlib.nullcontext()

    def watch(self, tensors: Sequence[Any]) -> None:  # noqa: B027
        """Marks the tensors whose gradients `with_gradients` will take."""

    def with_gradients(
        self,
        forward: Callable[[Named], dict[str, Any]],
        inputs: Named,
        names: Sequence[str],
        upstream: Named,
        are_all_named: bool,
    ) -> Finish:
        """Runs `forward`. Its results then come with the gradient `dNAME` of each named input."""
        raise Error(f"{self.name} has no gradients")


class _NumPy(Framework):
    """Its DLPack has no bf16 or fp8, which cross as integers of their size."""

    name = "numpy"
    layouts = Layouts.any_strides

    def __init__(self, device: str = "cpu") -> None:
        super().__init__(device)
        ml_dtypes = importlib.import_module("ml_dtypes")
        self._further = {
            name: getattr(ml_dtypes, long_name(name))
            for name in ("bf16", "e4m3", "e5m2", "e4m3fnuz", "e5m2fnuz", "e8m0")
        }

    def wrap(self, tensor: Tensor) -> Any:
        if tensor.dtype in self._further:
            bits = self.module.from_dlpack(tensor.dlpack(as_bits=True))
            return bits.view(self._further[tensor.dtype])
        return super().wrap(tensor)

    def wrap_again(self, earlier: Any, tensor: Tensor) -> Any:
        return earlier if list(earlier.shape) == tensor.shape else self.wrap(tensor)

    def as_strided(self, buffer: Any, shape: list[int], strides: list[int], offset: int) -> Any:
        size = buffer.itemsize
        bits = buffer.view(f"u{size}")
        in_bytes = [stride * size for stride in strides]
        return self.module.ndarray(shape, buffer.dtype, bits, offset * size, in_bytes)

    def view(self, tensor: Any, to_write: bool = False) -> Tensor:
        if isinstance(tensor, self.module.ma.MaskedArray):
            raise Error("it is a masked array")
        if to_write and not isinstance(tensor, self.module.ndarray):
            raise Error("it is read-only")
        array = self.module.asarray(tensor)
        bits_of = next((name for name, dtype in self._further.items() if array.dtype == dtype), "")
        return Tensor.view(
            array.view(f"i{array.itemsize}") if bits_of else array, to_write, bits_of
        )

    def dense(self, tensor: Any) -> Any:
        return self.module.require(tensor, requirements=["C", "ALIGNED"])

    def empty(self, dtype: str, shape: Sequence[int], gpu: int | None) -> Any:
        return self.module.empty(shape, self._further.get(dtype, long_name(dtype)))

    def gpu_of(self, tensor: Any) -> int | None:
        return None


class _Torch(Framework):
    name = "torch"
    has_gradients = True

    def __init__(self, device: str = "cpu") -> None:
        super().__init__(device)
        version = self.module.__version__
        if tuple(map(int, version.split(".")[:2])) < _OLDEST_TORCH:
            oldest = ".".join(map(str, _OLDEST_TORCH))
            raise Error(f"kernelgate needs PyTorch {oldest} or later, and this is {version}")

    @contextlib.contextmanager
    def sweeping(self, budget: float) -> Iterator[None]:
        from .torch import compile_clock, compiling
        from .triton.interpreter import as_on_a_gpu

        self._compiling = compiling.Allowance(budget)
        self.has_interpreted = False
        on_launch = functools.partial(setattr, self, "has_interpreted", True)
        self._clock = compile_clock.CompileClock()
        with compiling.never_eager(), self._clock.listening(), as_on_a_gpu(on_launch):
            yield

    def call_guarded(
        self, invoke: Callable[[], object], op: str, tensors: Sequence[Tensor]
    ) -> tuple[object, bool]:
        from .torch import allocations, compiling

        guards = allocations.GuardedAllocations()
        try:
            with compiling.one_call(self._compiling.admits(op, tensors)), guards:
                returned = invoke()
        finally:
            self._clock.end_call()
        if not self.on_host:
            self.synchronize()
        guards.require_whole_bands()
        return returned, guards.covers(returned)

    @contextlib.contextmanager
    def without_autograd(self) -> Iterator[None]:
        try:
            with self.module.no_grad():
                yield
        except RuntimeError as error:
            if "does not require grad" not in str(error):
                raise
            raise NotImplementedError("the function itself uses autograd") from None

    def watch(self, tensors: Sequence[Any]) -> None:
        for tensor in tensors:
            tensor.requires_grad_()

    def with_gradients(
        self,
        forward: Callable[[Named], dict[str, Any]],
        inputs: Named,
        names: Sequence[str],
        upstream: Named,
        are_all_named: bool,
    ) -> Finish:
        from .torch.autograd import gradients_of

        with self.module.enable_grad():
            results = forward(inputs)
        if not are_all_named:
            # An output may depend on the others alone.
            upstream = {
                name: grad for name, grad in upstream.items() if results[name].requires_grad
            }
        return lambda is_last=True: (
            results | gradients_of(results, upstream, inputs, names, is_last)
        )

    def wrap_again(self, earlier: Any, tensor: Tensor) -> Any:
        if earlier.requires_grad or earlier.is_inference() or list(earlier.shape) != tensor.shape:
            return self.wrap(tensor)
        # A cache may rely on the version, which any write through PyTorch would raise.
        self.module.autograd.graph.increment_version(earlier)
        return earlier

    def view(self, tensor: Any, to_write: bool = False) -> Tensor:
        if tensor.is_neg():
            raise Error("its memory holds its negation; call resolve_neg() first")
        if to_write:
            self._note_write(tensor)
        try:
            # Tensor.__dlpack__ takes several times as long, which adds up over a model's weights.
            capsule = self.module.utils.dlpack.to_dlpack(tensor)
        except (BufferError, RuntimeError) as error:
            raise Error(f"DLPack cannot describe it: {error}") from None
        return Tensor.view(capsule, to_write)

    def view_to_write(self, tensor: Any, to_read: Tensor | None) -> Tensor:
        if to_read is None:
            return self.view(tensor, to_write=True)
        self._note_write(tensor)
        return to_read

    def _note_write(self, tensor: Any) -> None:
        if not tensor.is_inference():
            # Autograd then refuses a gradient that needs the old values.
            self.module.autograd.graph.increment_version(tensor)

    def dense(self, tensor: Any) -> Any:
        dense = tensor.resolve_neg().contiguous()
        # Weights that are mapped from a checkpoint may lie at any address.
        return dense.clone() if dense.data_ptr() % dense.element_size() else dense

    def empty(self, dtype: str, shape: Sequence[int], gpu: int | None) -> Any:
        device = "cpu" if gpu is None else f"cuda:{gpu}"
        return self.module.empty(shape, dtype=getattr(self.module, long_name(dtype)), device=device)

    def gpu_of(self, tensor: Any) -> int | None:
        return int(tensor.device.index) if tensor.is_cuda else None

    def is_recorded(self, tensor: Any) -> bool:
        return bool(tensor.requires_grad and self.module.is_grad_enabled())

    def threads(self) -> int:
        return int(self.module.get_num_threads())

    def stream_of(self, gpu: int) -> int:
        return int(self.module.cuda.current_stream(gpu).cuda_stream)


class _TorchOnDevice(_Torch):
    own_device: "Device"

    def __init__(self, device: str) -> None:
        super().__init__(device)
        from .torch.device import Device

        self.own_device = Device(device)

    @contextlib.contextmanager
    def sweeping(self, budget: float) -> Iterator[None]:
        with self.own_device.as_current(), super().sweeping(budget):
            yield

    def wrap(self, tensor: Tensor) -> Any:
        return super().wrap(tensor) if tensor.on_host else self.own_device.tensor_at(tensor)

    def as_strided(self, buffer: Any, shape: list[int], strides: list[int], offset: int) -> Any:
        return super().as_strided(buffer, shape, strides, buffer.storage_offset() + offset)

    def copy(self, source: Tensor, target: Tensor) -> None:
        self.own_device.copy(source, target)

    def result_view(self, tensor: Any) -> Tensor:
        is_torchs = isinstance(tensor, self.module.Tensor)
        return super().result_view(tensor.detach().to("cpu", copy=True) if is_torchs else tensor)

    def synchronize(self) -> None:
        self.own_device.synchronize()


class _Paddle(Framework):
    name = "paddle"

    def as_strided(self, buffer: Any, shape: list[int], strides: list[int], offset: int) -> Any:
        return super().as_strided(buffer, shape, strides, offset * buffer.element_size())

    def view(self, tensor: Any, to_write: bool = False) -> Tensor:
        if to_write:
            tensor._bump_inplace_version()
        return Tensor.view(tensor.detach(), to_write)

    def dense(self, tensor: Any) -> Any:
        return tensor.contiguous()

    def empty(self, dtype: str, shape: Sequence[int], gpu: int | None) -> Any:
        device = "cpu" if gpu is None else f"gpu:{gpu}"
        return self.module.empty(shape, long_name(dtype), device=device)

    def gpu_of(self, tensor: Any) -> int | None:
        return int(tensor.place.gpu_device_id()) if tensor.place.is_gpu_place() else None

    def is_recorded(self, tensor: Any) -> bool:
        return bool(not tensor.stop_gradient and self.module.is_grad_enabled())

    def stream_of(self, gpu: int) -> int:
        return int(self.module.device.current_stream(f"gpu:{gpu}").stream_base.cuda_stream)

    def synchronize(self) -> None:
        self.module.device.synchronize()


class _Jax(Framework):
    name = "jax"
    layouts = Layouts.dense_only
    # XLA refuses such a buffer on a GPU, and copies it on the host.
    takes_misaligned = False
    is_blocking = True
    has_gradients = True

    def wrap(self, tensor: Tensor) -> Any:
        if tensor.dtype == "f64" and not self.module.config.jax_enable_x64:
            raise NotImplementedError("JAX has f64 only with jax_enable_x64")
        return self.module.numpy.from_dlpack(tensor.dlpack())

    def view(self, tensor: Any, to_write: bool = False) -> Tensor:
        if to_write:
            raise Error("it is read-only")
        return Tensor.view(tensor, False)

    def dense(self, tensor: Any) -> Any:
        return tensor

    def empty(self, dtype: str, shape: Sequence[int], gpu: int | None) -> Any:
        raise Error("our kernels cannot write to JAX's arrays")

    def gpu_of(self, tensor: Any) -> int | None:
        return int(tensor.device.id) if tensor.device.platform == "gpu" else None

    def synchronize(self) -> None:
        """Does nothing, because `blocking` has already waited."""

    def blocking(self, function: Callable[..., object]) -> Callable[..., object]:
        return lambda *args, **kwargs: self.module.block_until_ready(function(*args, **kwargs))

    def with_gradients(
        self,
        forward: Callable[[Named], dict[str, Any]],
        inputs: Named,
        names: Sequence[str],
        upstream: Named,
        are_all_named: bool,
    ) -> Finish:
        def split(varied: Named) -> tuple[Named, Named]:
            results = forward({**inputs, **varied})
            return {name: results[name] for name in upstream}, results

        _, pull_back, results = self.module.vjp(
            split, {name: inputs[name] for name in names}, has_aux=True
        )

        def finish(is_last: bool = True) -> Named:
            (gradients,) = pull_back(dict(upstream))
            return {**results, **{f"d{name}": gradient for name, gradient in gradients.items()}}

        return finish


_KINDS: dict[str, type[Framework]] = {kind.name: kind for kind in (_NumPy, _Torch, _Paddle, _Jax)}
NAMES = tuple(_KINDS)


@functools.cache
def named(name: str) -> Framework:
    if name not in _KINDS:
        raise Error(f"unknown framework {name!r}; choose from {', '.join(NAMES)}")
    try:
        return _KINDS[name]()
    except ModuleNotFoundError as error:
        raise Error(f"{error}; install kernelgate's extra [{name}]") from error


@functools.cache
def on_device(name: str, device: str) -> Framework:
    """The framework, for kernels whose tensors are on that device."""
    if device == "cpu":
        return named(name)
    if isinstance(named(name), _Torch):
        return _TorchOnDevice(device)
    if name == "numpy":
        raise Error("numpy has no tensors on a GPU")
    if device != "cuda":
        raise Error(f"for {name}, device is 'cpu' or 'cuda'; CUDA_VISIBLE_DEVICES chooses the GPU")
    return _KINDS[name](device)


@functools.cache
def _framework_of_type(tensor_type: type) -> Framework:
    for kind in tensor_type.__mro__:
        package = kind.__module__.partition(".")[0]
        package = "jax" if package == "jaxlib" else package
        if package in _KINDS and kind.__name__ in ("ndarray", "generic", "Tensor", "ArrayImpl"):
            return named(package)
    raise Error(f"it is a {tensor_type.__name__}, and not a tensor of {', '.join(NAMES)}")


def framework_of(tensor: object) -> Framework:
    tensor_type: type = type(tensor)
    return _framework_of_type(tensor_type)
