"""A torch device named `pretend`, on which the GPU's code can be tested without a GPU.

Its tensors wrap the CPU's. As CUDA does, it refuses an operation that mixes devices, and autocasts
by CUDA's rules. `traffic` counts the moments at which CUDA would make the host wait.

Importing this file registers the device for good, so it needs a process of its own:

    python -m pytest -p tests.pretend_device -m gpu tests/test_gpu.py
"""

import sys
import traceback
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import torch
from torch.utils import _pytree as pytree
from torch.utils import backend_registration
from torch.utils._python_dispatch import return_and_correct_aliasing

from fvstudy.models.runtime import Runtime

NAME, CPU = "pretend", torch.device("cpu")
aten = torch.ops.aten
# The part of CUDA's autocast lists that our models use. The CPU's lists differ.
IN_BF16 = ["linear", "matmul", "mm", "bmm", "addmm", "baddbmm", "scaled_dot_product_attention"]
IN_FP32 = ["layer_norm", "softmax.int", "log_softmax.int", "sum.dim_IntList"]
TRANSFERS = aten._to_copy, aten.copy_
SUBSCRIPTS = aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_
# The result of such an operation, or its shape, depends on values that the host must wait for.
NEEDS_VALUES = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


@dataclass
class Traffic:
    """The host's waits for the device, by the line that caused them, and the bytes sent to it."""

    waits: Counter = field(default_factory=Counter)
    bytes_sent: int = 0

    def wait(self, bytes_sent=0):
        callers = (
            f"{Path(frame.f_code.co_filename).name}:{line}"
            for frame, line in traceback.walk_stack(sys._getframe())
            if frame.f_globals.get("__name__", "").startswith(("fvstudy.", "transformers."))
        )
        self.waits[next(callers, "elsewhere")] += 1
        self.bytes_sent += bytes_sent

    def clear(self):
        self.waits.clear()
        self.bytes_sent = 0


traffic = Traffic()


class DeviceTensor(torch.Tensor):
    """A tensor on the pretend device, whose values are in the CPU's tensor `values_on_cpu`."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        layout = {"strides": values.stride(), "storage_offset": values.storage_offset()}
        tensor = cls._make_wrapper_subclass(
            cls, values.size(), **layout, dtype=values.dtype, device=f"{NAME}:0"
        )
        tensor.values_on_cpu = values
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, _, arguments=(), options=None):
        return _execute(operation, *arguments, **(options or {}))

    def __setattr__(self, name, value):
        super().__setattr__(name, value)
        if name == "data":  # which is how a module changes the type of its weights
            self.values_on_cpu = value.values_on_cpu

    def __repr__(self):
        return f"{self.values_on_cpu!r} on {NAME}"

    def tolist(self):
        return self.to("cpu").tolist()

    def untyped_storage(self):
        """Return the real storage, by whose address transformers recognizes shared weights."""
        return self.values_on_cpu.untyped_storage()


def _is_on_cpu(value):
    return isinstance(value, torch.Tensor) and not isinstance(value, DeviceTensor)


def _unwrap(value):
    if isinstance(value, DeviceTensor):
        return value.values_on_cpu
    if type(value) in (list, tuple):
        return [_unwrap(item) for item in value]
    return CPU if isinstance(value, torch.device) else value


def _wrap(value):
    if type(value) in (list, tuple):
        return type(value)(map(_wrap, value))
    return DeviceTensor(value) if isinstance(value, torch.Tensor) else value


def _has_cpu_array(value):
    if type(value) in (list, tuple):
        return any(map(_has_cpu_array, value))
    return _is_on_cpu(value) and value.dim() > 0  # CUDA takes a single number from the CPU


def _check_and_count(operation, arguments, options):
    """Refuse mixed devices where CUDA does, and record each wait that CUDA would need."""
    family = operation.overloadpacket
    if family in TRANSFERS:
        source = arguments[family is aten.copy_]
        if _is_on_cpu(source):
            traffic.wait(source.nbytes)
        elif _is_on_cpu(arguments[0]) or _goes_to_cpu(options):
            traffic.wait()
        return
    needs_values = not NEEDS_VALUES.isdisjoint(operation.tags) and not options.get("output_size")
    if family in SUBSCRIPTS and not _is_on_cpu(arguments[0]):
        # CUDA sends indices to the device by itself, and turns a mask into indices.
        needs_values = False
        for index in arguments[1]:
            if _is_on_cpu(index):
                traffic.wait(index.nbytes)
            elif index is not None and index.dtype == torch.bool:
                traffic.wait()
        arguments = arguments[2:]
    if _has_cpu_array([*arguments, *options.values()]):
        raise RuntimeError(f"{operation} got tensors on two devices, {NAME}:0 and cpu")
    if needs_values:
        traffic.wait()


def _goes_to_cpu(options):
    return options.get("device") == CPU


def _execute(operation, *arguments, **options):
    _check_and_count(operation, arguments, options)
    result = operation(*_unwrap(arguments), **{k: _unwrap(v) for k, v in options.items()})
    outputs = operation._schema.returns
    if outputs and outputs[0].alias_info and outputs[0].alias_info.is_write:
        return options.get("out", arguments[0])
    if _goes_to_cpu(options):
        return result
    if operation.is_view:
        return return_and_correct_aliasing(operation, arguments, options, _wrap(result))
    return _wrap(result)


def _fused_lstm_cell(from_input, from_hidden, memory, input_bias=0, hidden_bias=0):
    """Do the step of an LSTM that torch expects of every device but the CPU."""
    gates = from_input + input_bias + from_hidden + hidden_bias
    input_gate, forget_gate, update, output_gate = gates.chunk(4, dim=1)
    memory = torch.sigmoid(forget_gate) * memory + torch.sigmoid(input_gate) * torch.tanh(update)
    return torch.sigmoid(output_gate) * torch.tanh(memory), memory, gates


def _autocast(name, dtype, *arguments, **options):
    def convert(tensor):
        return tensor.to(dtype) if tensor.is_floating_point() else tensor

    family, _, overload = name.partition(".")
    with torch.autocast(NAME, enabled=False):
        arguments, options = pytree.tree_map_only(DeviceTensor, convert, (arguments, options))
        return getattr(getattr(aten, family), overload or "default")(*arguments, **options)


class _Backend(backend_registration._DummyBackendModule):
    def get_amp_supported_dtype(self):
        return [torch.bfloat16]


def _register():
    """Register the device, and return its kernels, which last only while they are referred to."""
    backend_registration._setup_privateuseone_for_python_backend(NAME, _Backend())
    defaults, kernels = (torch.library.Library(space, "IMPL") for space in ("_", "aten"))
    defaults.fallback(_execute, "PrivateUse1")  # for such as torch.zeros, which gets no tensor
    defaults.fallback(torch.library.fallthrough_kernel, "AutocastPrivateUse1")
    kernels.impl("_copy_from", lambda a, b, *_: _execute(aten.copy_.default, b, a), "PrivateUse1")
    kernels.impl("_thnn_fused_lstm_cell", _fused_lstm_cell, "AutogradPrivateUse1")
    for names, dtype in ((IN_BF16, torch.bfloat16), (IN_FP32, torch.float32)):
        for name in names:
            kernels.impl(name, partial(_autocast, name, dtype), "AutocastPrivateUse1")
    torch.accelerator.synchronize = traffic.wait  # a backend in Python cannot supply this
    return defaults, kernels


_KERNELS = _register()


def pretend_runtime(dtype=torch.bfloat16):
    """Return a runtime on the device. The library's modules so far imported size it as CUDA."""
    for name, module in list(sys.modules.items()):
        for table in vars(module).values() if name.startswith("fvstudy.") else ():
            if isinstance(table, dict) and "cuda" in table:
                table[NAME] = table["cuda"]
    return Runtime(NAME, dtype)
