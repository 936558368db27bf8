"""The kernels on other processors, and Numba's cache of them."""

import json
import os
import pickle
import platform
import subprocess
import sys

import numpy as np
import pytest
from llvmlite import binding as llvm

from demiface.methods import _compiling, _lbp, _warping
from demiface.methods._bounded_search import BoundedSearch

pytestmark = pytest.mark.slow

EVERY_KERNEL = """
import json, pickle, sys
from demiface.methods import _lbp
grey, patches, galleries, search = pickle.loads(sys.stdin.buffer.read())
found = [gallery.distances(patches[0].astype(gallery.values.dtype), 4).tolist() for gallery in galleries]
found += [search.nearest(patches[0].astype("int16"), 4, 3)[1].tolist(), _lbp.lbp_labels(grey, 8, 2).tolist()]
print(json.dumps(found))
"""
ONE_KERNEL = """
import sys, numpy
from demiface.methods import _local_distance, _warping, texture, vectors
assert "numba" not in sys.modules
print(vectors.dot_products(numpy.full((1, 3), 19, "int8"), numpy.ones(1), numpy.ones(3))[0])
assert "sklearn" not in sys.modules and "scipy.linalg" not in sys.modules
"""
COMPILE_ONLY = """
from numba import float32, int32, intp, njit
from demiface.methods._kernels import Packing, patches
indices = intp[:, ::1]
signature = int32[:, :, ::1], int32[::1], indices, indices, float32[:, ::1], intp, float32[::1]
def compiled(packing):
    return njit(signature, error_model="numpy")(patches.warp_for(packing)._function)
"""
FOR_AVX512 = """
for per_word, rough_roots in ((2, True), (4, False)):
    print(compiled(Packing(12, per_word, 5, 32, True, rough_roots)).inspect_asm(signature))
"""
FOR_ARM = """
from llvmlite import binding as llvm
warp = compiled(Packing(25, 2, 3, 16))
llvm.initialize_all_targets(), llvm.initialize_all_asmprinters()
machine = llvm.Target.from_triple("aarch64-unknown-linux-gnu").create_target_machine()
module = llvm.parse_assembly(warp.inspect_llvm(signature))
module.triple, module.data_layout = machine.triple, str(machine.target_data)
print(machine.emit_assembly(module))
"""
# Root may write anywhere, so these stand in for a file system that is read-only.
READ_ONLY = """
import os
os.access = lambda *_: False
"""
NOTHING_WRITABLE = """
import errno, tempfile
def refuse(*_, **__):
    raise OSError(errno.EROFS, "Read-only file system")
tempfile.TemporaryFile = tempfile.mkdtemp = refuse
"""


def python(script, given=b"", **environment):
    command, environment = [sys.executable, "-c", script], {**os.environ, **environment}
    return subprocess.run(command, input=given, env=environment, stdout=subprocess.PIPE, check=True).stdout


@pytest.mark.parametrize(
    ("name", "features"),
    [
        ("generic", ""),
        ("haswell", "avx,avx2,fma"),
        ("haswell", "avx,avx2,fma,avxvnni"),
        ("skylake-avx512", "avx512f,avx512bw"),
    ],
)
def test_a_pickled_gallery_gives_the_same_answers_on_another_processor(name, features):
    features = features.split(",") if features else []
    if not all(map(_compiling.has_feature, features)):
        pytest.skip(f"This processor lacks some of {features}.")
    rng = np.random.default_rng(0)
    grey, patches = (
        rng.integers(4, size=(30, 30), dtype=np.uint8),
        rng.integers(-128, 128, (90, 23, 25), np.int8),
    )
    owners = np.r_[np.zeros(20, int), rng.integers(50, size=70)]
    wide = patches.astype(np.int16)
    galleries = _warping.WarpingGallery(patches, owners, 127), _warping.WarpingGallery(wide, owners)
    search = BoundedSearch(galleries[1], owners, 8)
    here = [galleries[0].distances(patches[0], 4), galleries[1].distances(wide[0], 4)]
    here += [search.nearest(wide[0], 4, 3)[1], _lbp.lbp_labels(grey, 8, 2)]
    there = python(
        EVERY_KERNEL,
        pickle.dumps((grey, patches, galleries, search)),
        NUMBA_CPU_NAME=name,
        NUMBA_CPU_FEATURES=",".join(f"+{feature}" for feature in features),
    )
    assert json.loads(there) == [array.tolist() for array in here]


@pytest.mark.skipif(platform.machine().lower() not in ("x86_64", "amd64"), reason="needs x86")
def test_the_avx512_kernels_compile_to_single_dot_product_instructions():
    features = "+avx512f,+avx512bw,+avx512vl,+avx512vnni"
    assembly = python(COMPILE_ONLY + FOR_AVX512, NUMBA_CPU_NAME="sapphirerapids", NUMBA_CPU_FEATURES=features)
    assert all(name in assembly for name in (b"vpdpwssd", b"vpdpbusd", b"vrsqrt14ps", b"zmm"))
    assert b"vpmaddwd" not in assembly


def test_the_portable_kernel_compiles_to_arms_vector_instructions():
    llvm.initialize_all_targets()
    try:
        llvm.Target.from_triple("aarch64-unknown-linux-gnu")
    except RuntimeError:
        pytest.skip("This llvmlite has no Arm target.")
    assembly = python(COMPILE_ONLY + FOR_ARM, NUMBA_CPU_NAME="generic", NUMBA_OPT="0")
    assert b"smull" in assembly
    assert b"fsqrt\tv" in assembly


def start(cache, before="", after=""):
    """Run a kernel in a new process, and say whether Numba loaded it from its cache, saved it, or neither."""
    said = python(before + ONE_KERNEL + after, DEMIFACE_CACHE=str(cache), NUMBA_DEBUG_CACHE="1").decode()
    assert said.splitlines()[-1] == "57.0"
    return next((word for word in ("loaded", "saved") if f"data {word}" in said), "neither")


def test_a_kernel_is_compiled_once_and_again_if_its_cache_is_damaged(tmp_path):
    assert [start(tmp_path), start(tmp_path)] == ["saved", "loaded"]
    (file,) = (tmp_path / "kernels").glob("*/*.nbc")
    file.write_bytes(file.read_bytes()[:100])
    assert [start(tmp_path), start(tmp_path)] == ["neither", "saved"]


def test_a_read_only_cache_is_used_through_a_copy_that_is_removed(tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    start(tmp_path)
    copied = "import os; assert os.listdir(os.environ['TMPDIR'])"
    assert start(tmp_path, READ_ONLY, copied) == "loaded"
    assert not any((tmp_path / "temporary").iterdir())


def test_kernels_run_where_nothing_can_be_written(tmp_path, capfd):
    assert start(tmp_path, READ_ONLY + NOTHING_WRITABLE) == "neither"
    assert "Set DEMIFACE_CACHE" in capfd.readouterr().err


def test_the_programs_own_numba_functions_keep_their_cache_and_blas(tmp_path):
    own = """
import numba
assert not numba.config.CACHE_DIR
assert numba.njit(lambda vector: vector @ vector)(numpy.ones(3)) == 3
"""
    assert start(tmp_path, after=own) == "saved"
