"""Compiles the kernels of `_kernels/` with Numba, once, and afterwards loads them without it.

Importing Numba and reading its own cache takes a third of a second, which is most of a search from a cold
start. So the object code is kept, and llvmlite links it. The kernels run with the GIL released.
"""

from __future__ import annotations

import ctypes
import functools
import hashlib
import json
import os
import platform
import threading
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, get_args, get_type_hints

import llvmlite
import numpy as np
from llvmlite import binding as llvm

from demiface.models import cache

_LOADING = threading.Lock()
_ready: dict[tuple[str, tuple[object, ...]], Callable[..., None]] = {}
_SCALARS = {"int": ctypes.c_ssize_t, "float": ctypes.c_double}


@functools.cache
def processor() -> tuple[str, str]:
    """LLVM's name for the CPU, and its features. Numba's variables choose another, as they do for Numba."""
    name, features = os.environ.get("NUMBA_CPU_NAME"), os.environ.get("NUMBA_CPU_FEATURES")
    if features is None and name != "generic":
        try:
            features = llvm.get_host_cpu_features().flatten()
        except RuntimeError:  # LLVM cannot read them on every system; the name implies the usual ones.
            features = ""
    return name or llvm.get_host_cpu_name(), features or ""


def has_feature(feature: str) -> bool:
    return f"+{feature}" in processor()[1].split(",")


def kernel(name: str, *constants: object) -> Callable[..., None]:
    """The machine code of `_kernels.<module>.<function>`, or of what that function makes of the constants.

    Arrays are passed by their address. Their dtype is checked; their shape and strides are the caller's care.
    """
    if (name, constants) not in _ready:
        with _LOADING:
            if (name, constants) not in _ready:
                _ready[name, constants] = _loaded(name, constants)
    return _ready[name, constants]


def _loaded(name: str, constants: tuple[object, ...]) -> Callable[..., None]:
    inputs = constants, processor(), llvm.get_process_triple(), llvmlite.__version__, _source_digest()
    key = hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]
    return cache.cached(f"kernels/{name}-{key}.bin", lambda: _compiled(name, constants), _linked)


@functools.cache
def _source_digest() -> str:
    files = [Path(__file__), *sorted(Path(__file__).with_name("_kernels").glob("*.py"))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _machine() -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    name, features = processor()
    if has_feature("avx512vnni") and llvm.llvm_version_info >= (20,):
        # For Intel, LLVM splits each vpdpwssd in two to shorten its latency, which our tiles already hide.
        features += ",+fast-dpwssd"
    # LLVM's JIT needs static relocation on x86.
    relocation = "static" if platform.machine().lower() in ("x86_64", "amd64") else "default"
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(name, features, opt=3, reloc=relocation, jit=True)


def lowered(name: str, constants: tuple[object, ...]) -> tuple[llvm.ModuleRef, str, list[str]]:
    """A kernel as LLVM IR, the name of its entry, and each argument's type: `int`, `float` or a dtype."""
    import numba

    file, attribute = name.split(".")
    function = getattr(import_module(f"demiface.methods._kernels.{file}"), attribute)
    function = function(*constants) if constants else function
    hints = get_type_hints(function, include_extras=True)
    del hints["return"]
    kinds = [_kind_of(hint) for hint in hints.values()]
    scalars = {"int": numba.intp, "float": numba.float64}
    arguments = [scalars.get(kind) or numba.types.CPointer(getattr(numba, kind)) for kind in kinds]
    compiled = numba.cfunc(numba.void(*arguments), error_model="numpy")(function)
    return (
        _pruned(llvm.parse_assembly(compiled.inspect_llvm()), compiled.native_name),
        compiled.native_name,
        kinds,
    )


def _pruned(module: llvm.ModuleRef, entry: str) -> llvm.ModuleRef:
    """With all but the entry private, LLVM sees that nothing raises, and drops Numba's calls into Python."""
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != entry:
            value.linkage = "internal"
    builder = llvm.create_pass_builder(_machine(), llvm.create_pipeline_tuning_options(speed_level=1))
    builder.getModulePassManager().run(module, builder)
    return module


def _kind_of(hint: Any) -> str:
    return hint.__name__ if hint in (int, float) else np.dtype(get_args(hint)[1]).name


def _compiled(name: str, constants: tuple[object, ...]) -> bytes:
    """A line of JSON with the entry and its arguments, then the object code."""
    module, entry, kinds = lowered(name, constants)
    outside = [f.name for f in module.functions if f.is_declaration and not f.name.startswith("llvm.")]
    if outside:
        raise RuntimeError(f"The kernel {name} calls {outside}, which only Numba can link.")
    return json.dumps([entry, kinds]).encode() + b"\n" + _machine().emit_object(module)


class _Address:
    """An array as an argument, in half the time of NumPy's `ndpointer`."""

    def __init__(self, dtype: str) -> None:
        self._dtype = np.dtype(dtype)

    def from_param(self, array: np.ndarray) -> ctypes.c_void_p:
        if array.dtype != self._dtype:
            raise TypeError(f"The kernel takes {self._dtype}, not {array.dtype}.")
        return ctypes.c_void_p(array.ctypes.data)


def _linked(stored: bytes) -> Callable[..., None]:
    header, _, code = stored.partition(b"\n")
    entry, kinds = json.loads(header)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    arguments: list[Any] = [_SCALARS.get(kind) or _Address(kind) for kind in kinds]
    function: Any = ctypes.CFUNCTYPE(None)(engine.get_function_address(entry))
    function.argtypes = arguments
    # The engine owns the code's memory. Never freed, since a daemon thread may be in it at exit.
    engine.detach()
    return function
