"""Compiles the inner loops, which we call kernels, with Numba.

Numba takes a third of a second to start, so it is imported only when the first kernel is called. It keeps
the machine code in `kernels/` in demiface's cache folder.
"""

import atexit
import functools
import hashlib
import importlib
import logging
import os
import pickle
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from demiface.models import cache

Compiled = Callable[..., None]
_loading = threading.Lock()


class Kernel:
    """A function that Numba compiles on its first call. It checks no bounds, and it releases the GIL.

    For a closure, `variant` holds the values that the closure was made from.
    """

    def __init__(self, function: Callable[..., None], *variant: object) -> None:
        self._function, self._variant = function, variant
        self._compiled: Compiled | None = None

    def __call__(self, *arguments: object) -> None:
        if self._compiled is None:
            with _loading, _without_scipy_linalg():
                if self._compiled is None:
                    self._compiled = self._run(self._with_cache(), arguments)
                    return
        self._compiled = self._run(self._compiled, arguments)

    def _run(self, compiled: Compiled, arguments: tuple[object, ...]) -> Compiled:
        """Call the compiled function, and return the one to call next time."""
        try:
            compiled(*arguments)
        except (OSError, EOFError, pickle.UnpicklingError):
            # A kernel raises nothing itself, so Numba's cache is damaged or the disk is full.
            with suppress(OSError):
                for file in _cache_folder().glob(f"*/*.{self._function.__qualname__}-*"):
                    file.unlink()
            compiled = self._njit(cache=False)
            compiled(*arguments)
        return compiled

    def _with_cache(self) -> Compiled:
        # Numba names its cache files after the function, and notices changes only to the function's own
        # file. This name keeps the variants apart, and changes with the code that they call.
        shared = (file.read_bytes() for file in sorted(Path(__file__).with_name("_kernels").glob("*.py")))
        digest = hashlib.sha256(repr(self._variant).encode() + b"".join(shared)).hexdigest()
        self._function.__qualname__ = f"{self._function.__name__}_{digest[:12]}"
        # The setting is restored, since the program may have Numba functions of its own.
        config = _numba().config
        setting, config.CACHE_DIR = config.CACHE_DIR, str(_cache_folder())
        try:
            return self._njit(cache=True)
        except RuntimeError:  # Numba found no folder that it can write.
            _warn_of_no_cache()
            return self._njit(cache=False)
        finally:
            config.CACHE_DIR = setting

    def _njit(self, cache: bool) -> Compiled:
        return _numba().njit(self._function, cache=cache, nogil=True, error_model="numpy")


def aligned(length: int, dtype: type) -> np.ndarray:
    """An empty array that starts on a cache line, so that loading a register never reads two lines."""
    spare: np.ndarray = np.empty(length + 64, dtype)
    return spare[-spare.ctypes.data % 64 // spare.itemsize :][:length]


@functools.cache
def has_feature(feature: str) -> bool:
    """Whether Numba may use this x86 vector extension, named as in LLVM: `avx512bw`, for example."""
    from llvmlite import binding

    config = _numba().config
    features = config.CPU_FEATURES
    if features is None:
        with suppress(RuntimeError):  # LLVM cannot read the features on every system.
            features = config.ENABLE_AVX and binding.get_host_cpu_features().flatten()
    return f"+{feature}" in (features or "").split(",")


def _numba() -> Any:
    return importlib.import_module("numba")


@functools.cache
def _cache_folder() -> Path:
    """Numba reads only from a folder that it can write, so a read-only cache is copied to a temporary one."""
    folder = cache.folder() / "kernels"
    with suppress(OSError):
        if folder.is_dir() and not os.access(folder, os.W_OK):
            copy = Path(tempfile.mkdtemp(prefix="demiface-kernels-"))
            atexit.register(shutil.rmtree, copy, ignore_errors=True)
            for file in folder.glob("*/*"):
                (copy / file.parent.name).mkdir(exist_ok=True)
                shutil.copyfile(file, copy / file.relative_to(folder))
            return copy
    return folder


@contextmanager
def _without_scipy_linalg() -> Iterator[None]:
    """Make `import scipy.linalg` fail in this thread, for the duration.

    Numba tries that import when it starts, to see whether it has BLAS. No kernel needs BLAS, and the import
    takes a third of Numba's start-up time.
    """
    thread = threading.current_thread()

    def find_spec(name: str, *_: object) -> None:
        if name == "scipy.linalg" and threading.current_thread() is thread:
            raise ImportError(name)

    # The list is replaced, not changed, since another thread may be reading it.
    finder: Any = SimpleNamespace(find_spec=find_spec)
    sys.meta_path = [finder, *sys.meta_path]
    try:
        yield
    finally:
        sys.meta_path = [other for other in sys.meta_path if other is not finder]


@functools.cache
def _warn_of_no_cache() -> None:
    logging.getLogger("demiface").warning(
        "Compiling is one-time work, but its result cannot be kept in %s, so every start repeats it. "
        "Set DEMIFACE_CACHE to a folder that can be written.",
        cache.folder(),
    )
