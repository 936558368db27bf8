"""A face network of the user's own: another length, layout and scaling than SFace's."""

import shutil

import made_networks
import numpy as np
import pytest
from samples import PEOPLE, STRANGERS, covered, face, people_folder

import demiface
from demiface import pipeline
from demiface.embedding.network import NetworkFile
from demiface.models import weights
from demiface.models.runtime import Network
from demiface.pipeline import recipes, reference_faces


@pytest.fixture(scope="module")
def network(models, tmp_path_factory):
    return made_networks.face_network(tmp_path_factory.mktemp("network") / "other.onnx")


@pytest.fixture
def gallery(run, network, tmp_path):
    """Made by the command, with a copy of the network that a test may change."""
    people = people_folder(tmp_path / "people", numbers=[1])
    assert run("enrol", tmp_path / "a.db", people, "--network", shutil.copy(network, tmp_path)).status == 0
    recipes._loaded.clear()  # as in a new process
    return tmp_path / "a.db"


@pytest.mark.slow
def test_its_scaling_is_settled_and_its_length_kept(network):
    assert pipeline.choose(network=network).spec.network.scaling == "rgb-unit"
    (result,) = demiface.embed(face("s10", 1), network=network)
    assert result.embedding.shape == (200,)
    assert np.linalg.norm(result.embedding) == pytest.approx(1)


def test_a_file_that_lists_its_weights_as_inputs_is_taken(models):
    """SFace's own file does, so it must tell two pictures apart and give its 128 values."""
    frames = np.random.default_rng(0).integers(0, 256, (2, 112, 112, 3), np.uint8)
    first, second = NetworkFile(weights.find(weights.SFACE))(frames, "rgb-bytes")
    assert first.shape == (128,) and not np.allclose(first, second)


@pytest.mark.slow
def test_a_gallery_remembers_it_and_names_the_right_people(gallery):
    with demiface.Gallery(gallery) as opened:
        assert opened.network.scaling == "rgb-unit"
        named = [opened.identify(covered(face(one, 2), "mask"))[0].person for one in (*PEOPLE, *STRANGERS)]
    assert named == [*PEOPLE, None, None]


@pytest.mark.slow
def test_regions_and_baseline_add_up_and_the_regions_carry_the_likeness(gallery):
    with demiface.Gallery(gallery) as opened:
        mate, impostor = (opened.verify(name, face("s10", 2)) for name in ("s10", "s22"))
    for result in (mate, impostor):
        evidence = result.support.evidence
        assert evidence.regions.sum() + evidence.baseline == pytest.approx(result.score, abs=1e-3)
    gained = mate.support.evidence.regions.sum() - impostor.support.evidence.regions.sum()
    assert gained == pytest.approx(mate.score - impostor.score, rel=0.35)


@pytest.mark.slow
def test_a_moved_file_is_named_once_and_a_changed_one_is_refused(run, gallery):
    photo, old, new = face("s10", 2), gallery.with_name("other.onnx"), gallery.with_name("moved.onnx")
    old.rename(new)
    lost = run("identify", gallery, photo)
    assert (lost.status, str(old) in lost.err, "--network" in lost.err) == (2, True, True)
    assert run("identify", gallery, photo, "--network", new).status == 0
    assert run("identify", gallery, photo, "--json").lines[0]["faces"][0]["person"] == "s10"

    made_networks.face_network(new, seed=1)
    recipes._loaded.clear()
    changed = run("identify", gallery, photo)
    assert (changed.status, "has changed" in changed.err, "rebuild" in changed.err) == (2, True, True)
    assert run("identify", gallery, photo, "--network", new).status == 2


@pytest.mark.slow
def test_a_gallery_moves_between_networks(run, gallery, network):
    assert run("rebuild", gallery, "--recipe", "deep").status == 0
    with demiface.Gallery(gallery) as opened:
        assert (opened.network, opened.identify(face("s10", 2))[0].person) == (None, "s10")
        opened.rebuild(network=network)
        assert (opened.network.path, opened.identify(face("s10", 2))[0].person) == (network, "s10")


@pytest.mark.slow
def test_a_stated_scaling_is_used_and_checked(run, network):
    stated = demiface.FaceNetwork(network, "bgr-unit")
    assert pipeline.choose(network=stated).spec.network.scaling == "bgr-unit"
    for scaling, cause in (("rgb-centred", "cannot tell faces apart"), ("sepia", "rgb-signed")):
        done = run("check", face("s10", 1), "--network", network, "--network-scaling", scaling)
        assert (done.status, cause in done.err) == (2, True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "cannot tell faces apart"),
        ({"batch": 5}, "cannot tell faces apart"),
        ({"gain": 0}, "cannot tell faces apart"),
        ({"gain": np.nan}, "cannot tell faces apart"),
        ({"side": 160}, "112×112"),
        ({"length": 2}, "gives 2 values"),
        ({"outputs": ("a", "b")}, "2 outputs"),
    ],
)
@pytest.mark.slow
def test_a_file_that_is_no_face_network_is_refused(models, tmp_path, options, cause):
    file = made_networks.projection(tmp_path / "unfit.onnx", **options)
    with pytest.raises(demiface.ModelError, match=f"unfit.onnx.*{cause}") as refusal:
        demiface.Gallery(tmp_path / "a.db", network=file).enrol("Ada", face("s10", 1))
    assert refusal.value.code == "bad_network"
    assert not (tmp_path / "a.db").exists()


@pytest.mark.slow
def test_other_files_and_options_are_refused(run, network, tmp_path):
    for options in ([face("s10", 1)], [tmp_path], [tmp_path / "none.onnx"], [network, "--recipe", "classic"]):
        done = run("check", face("s10", 1), "--network", *options)
        assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)


@pytest.mark.parametrize("count", [1, 5, 7])
def test_a_fixed_batch_gives_what_a_free_one_does(tmp_path, count):
    pixels = np.random.default_rng(0).random((count, 3, 112, 112), np.float32)
    fixed, free = (Network(made_networks.projection(tmp_path / "a.onnx", batch)) for batch in (5, "n"))
    np.testing.assert_allclose(fixed(pixels)[0], free(pixels)[0], atol=1e-3)


@pytest.mark.slow
def test_the_parts_of_an_embedding_add_up_to_it_but_for_a_constant(recipe):
    faces = pipeline.analyse(reference_faces.samples()[:2])
    pairs = [(one.aligned, one.map.hidden) for one in faces]
    whole = recipe.embedder.embed(*zip(*pairs, strict=True))
    rest = whole - [recipe.embedder.split(*pair).sum((0, 1)) for pair in pairs]
    assert np.linalg.norm(rest[0] - rest[1]) < 0.03 * np.linalg.norm(whole[0] - whole[1])
