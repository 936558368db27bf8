"""The kernels on other processors, and their cache."""

import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from llvmlite import binding as llvm

from demiface.methods import _lbp, _native, _warping
from demiface.methods._bounded_search import BoundedSearch
from demiface.methods._kernels import Packing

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
from demiface.methods import _lbp, _local_distance, _warping, texture
print(_lbp.lbp_labels(numpy.ones((3, 3), "uint8"))[1, 1], "numba" in sys.modules, "sklearn" in sys.modules)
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
    if not all(map(_native.has_feature, features)):
        pytest.skip(f"This processor lacks some of {features}.")
    rng = np.random.default_rng(0)
    grey, patches = (
        rng.integers(4, size=(30, 30), dtype=np.uint8),
        rng.integers(-128, 128, (90, 23, 25), np.int8),
    )
    owners = np.r_[np.zeros(20, int), rng.integers(50, size=70)]
    wide = patches.astype(np.int16)
    galleries = _warping.WarpingGallery(patches, owners, 127), _warping.WarpingGallery(wide, owners)
    search = BoundedSearch(galleries[1], owners, 7)
    here = [galleries[0].distances(patches[0], 4), galleries[1].distances(wide[0], 4)]
    here += [search.nearest(wide[0], 4, 3)[1], _lbp.lbp_labels(grey, 8, 2)]
    there = python(
        EVERY_KERNEL,
        pickle.dumps((grey, patches, galleries, search)),
        NUMBA_CPU_NAME=name,
        NUMBA_CPU_FEATURES=",".join(f"+{feature}" for feature in features),
    )
    assert json.loads(there) == [array.tolist() for array in here]


def test_the_portable_kernel_compiles_to_arms_vector_instructions():
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        machine = llvm.Target.from_triple("aarch64-unknown-linux-gnu").create_target_machine()
    except RuntimeError:
        pytest.skip("This llvmlite has no Arm target.")
    module = _native.lowered("patches.warp_for", (Packing(25, 2, 5, 16),))[0]
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    assembly = machine.emit_assembly(module)
    assert "smull" in assembly
    assert "fsqrt\tv" in assembly


def test_only_the_first_start_needs_numba_and_a_damaged_cache_is_made_again(tmp_path):
    def start():
        return python(ONE_KERNEL, DEMIFACE_CACHE=str(tmp_path)).split()

    assert start() == [b"57", b"True", b"False"]
    assert start() == [b"57", b"False", b"False"]
    (file,) = (tmp_path / "kernels").iterdir()
    file.write_bytes(file.read_bytes()[:-100] + bytes(100))
    assert start() == [b"57", b"True", b"False"]


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    assert python(ONE_KERNEL, DEMIFACE_CACHE=str(tmp_path / "file" / "cache")).split()[0] == b"57"
