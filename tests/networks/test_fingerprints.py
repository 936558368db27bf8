"""What each fingerprint depends on. Only the templates' one makes a gallery rebuild."""

import shutil
from dataclasses import replace

import made_networks
import numpy as np
import pytest
from samples import face

import demiface
from demiface import pipeline
from demiface.models import assets
from demiface.pipeline import recipes, reference_faces, steps
from demiface.scoring import constants, likeness, policy, rerank
from demiface.template import conditions, patches


def fingerprints(recipe):
    fresh = replace(recipe)
    return fresh.template_fingerprint, fresh.scoring_fingerprint


def changed(before, after):
    return tuple(one != other for one, other in zip(before, after, strict=True))


@pytest.mark.parametrize(
    ("module", "name", "value", "wanted"),
    [
        (policy, "LEAD", 1.0, (False, True)),
        (likeness, "MOST_ALIKE", 3, (False, True)),
        (rerank, "AGREEMENT", 0.1, (False, True)),
        (patches, "PATCH", 4, (True, True)),
        (conditions, "DRAWN_SHARES", np.array([0, 0.1, 0.1]), (True, True)),
        (reference_faces, "VERSION", -1, (False, True)),
        (steps, "METHOD", -1, (True, True)),
        (steps, "MATCHED_COVERS", {}, (True, True)),
    ],
)
def test_a_constant_changes_only_what_it_shapes(recipe, monkeypatch, module, name, value, wanted):
    before = fingerprints(recipe)
    monkeypatch.setattr(module, name, value)
    assert changed(before, fingerprints(recipe)) == wanted


@pytest.mark.parametrize("file", ["aligner.onnx", "segmenter.onnx", "clean-faces.npz", "capture.onnx"])
def test_a_model_asset_changes_both(recipe, monkeypatch, tmp_path, file):
    before = fingerprints(recipe)
    monkeypatch.setattr(assets, "SHIPPED", shutil.copytree(assets.SHIPPED, tmp_path / "assets"))
    assert fingerprints(recipe) == before
    (assets.SHIPPED / file).write_bytes(b"trained again")
    assert changed(before, fingerprints(recipe)) == (True, True)


@pytest.mark.slow
def test_other_weights_or_scaling_change_both_and_another_path_neither(models, tmp_path):
    def of(*network):
        return fingerprints(pipeline.choose(network=demiface.FaceNetwork(*network)))

    first, other = (made_networks.face_network(tmp_path / f"{seed}.onnx", seed=seed) for seed in (0, 1))
    assert of(first, "rgb-unit") == of(shutil.copy(first, tmp_path / "copy.onnx"), "rgb-unit")
    assert changed(of(first, "rgb-unit"), of(other, "rgb-unit")) == (True, True)
    assert changed(of(first, "rgb-unit"), of(first, "bgr-unit")) == (True, True)


def test_a_new_threshold_leaves_the_gallery_as_it_is(own_staff, recipe, monkeypatch):
    scoring_before = fingerprints(recipe)
    before = own_staff.read_bytes()
    monkeypatch.setattr(recipes, "_loaded", {})
    for name in ("NETWORK", "LOCAL_TEXTURE"):
        monkeypatch.setattr(constants, name, replace(getattr(constants, name), skew=20))
    with demiface.Gallery(own_staff) as gallery:
        assert gallery.identify(face("s10", 2))[0].threshold > 20
    assert own_staff.read_bytes() == before
    assert changed(scoring_before, fingerprints(recipe)) == (False, True)
