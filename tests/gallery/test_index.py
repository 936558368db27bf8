"""The index in memory follows every change to the file, and always gives what a fresh process would."""

import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
from gallery_checks import refusal
from samples import face

import demiface
from demiface import pipeline
from demiface.gallery import search
from demiface.gallery.index import Index
from demiface.gallery.pooling import Pooling
from demiface.gallery.store import database, photos, pooled_blocks
from demiface.methods.vectors import unit
from demiface.scoring import Searcher, searcher, space
from demiface.template import conditions


def index_of(gallery):
    return gallery._session.indexes.current(*gallery._session.ready())


def named(gallery, who):
    return gallery.identify(face(who, 2))[0].person


def blocks_in(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("SELECT fingerprint, record_size, records FROM pooled").fetchall()


def change(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(pooled_blocks, "PEOPLE_A_BLOCK", 4)
    monkeypatch.setattr(pooled_blocks, "MOST_BLANKED", 2)


@pytest.fixture(scope="module")
def made_up(models):
    """Gives the template of a made-up photo. All lean the same way, so that the gallery's mean matters."""
    (found,) = pipeline.analyse([demiface.check(face("s22", 1))[0].crop])
    (real,) = pipeline.make_templates(pipeline.load("deep").embedder, [found], matched_covers=True)
    dot = replace(found.aligned.crop, pixels=np.zeros((2, 2, 3), np.uint8))
    real = replace(real, face=replace(found, aligned=replace(found.aligned, crop=dot)))

    def template(seed):
        rng, own_conditions = np.random.default_rng(seed), real.conditions.copy()
        own_conditions[conditions.NOSE] = rng.random()
        noise = unit(rng.standard_normal(real.embeddings.shape, np.float32))
        return replace(real, embeddings=unit(real.embeddings + noise), conditions=own_conditions)

    return template


def test_cosines_are_those_of_directions_that_were_damped_one_by_one(made_up):
    reference = pipeline.load("deep").reference
    people = [[made_up(10 * person + photo) for photo in range(1 + person % 6)] for person in range(30)]
    enrolled, probe = Searcher.of(reference, people), unit(made_up(999).embeddings[0])
    assert enrolled.space.shares.min() > 0.5
    for cover in conditions.Cover:
        expected, axis = [], unit(enrolled.space.means[cover])
        for own in people:
            each = space.whitened(reference, np.array([conditions.packed(photo) for photo in own]))[:, cover]
            summed = conditions.weight_of(np.array([photo.conditions for photo in own])) @ each
            expected.append(unit(summed - enrolled.space.shares[cover] * (summed @ axis) * axis))
        np.testing.assert_allclose(enrolled.people.directions(np.arange(30), cover), expected, atol=0.01)
        np.testing.assert_allclose(enrolled.people.cosines(probe, cover), expected @ probe, atol=0.01)
    hidden = [photo.conditions[conditions.NOSE] for photo in people[5]]
    assert enrolled.people.clearest_photos(5) == (15 + np.argsort(hidden)[:4]).tolist()
    assert enrolled.people.clearest_photos(0) == [0]


def change_at_random(gallery, chance, template):
    def enrol(name, replaces=None):
        photo = photos.NewPhoto("", chance.randbytes(32), (0, 0, 1, 1), template)
        photos.add(gallery._session.store(), 1, name, photo, replaces)

    new_name, people = f"Person {chance.random()}", gallery.people()
    if len(people) < 8:
        return enrol(new_name)
    one, other = chance.sample(people, 2)
    photo = chance.choice(one.photos).id if one.photos else None
    changes = [
        *[lambda: enrol(new_name)] * 3,
        *[lambda: enrol(one.name)] * 2,
        lambda: enrol(one.name, replaces=photo),
        lambda: gallery.add_person(new_name),
        lambda: gallery.remove(one.id),
        lambda: gallery.remove(one.id, photo=photo),
        lambda: gallery.undo_enrolment(one.id, photo, {}, keep_person=True),
        lambda: gallery.merge(one.id, other.id),
        lambda: gallery.rename(one.id, other.name, merge=True),
        lambda: gallery.update(one.id, expires=chance.choice([None, "2001-01-01", "2999-01-01"])),
    ]
    return chance.choice(changes)()


@pytest.mark.slow
def test_after_any_changes_the_index_is_as_if_read_from_the_templates(
    made_up, tmp_path, monkeypatch, small_blocks
):
    monkeypatch.setattr(searcher, "COHORT_PEOPLE", 6)
    chance, path, probe = random.Random(0), tmp_path / "a.db", [made_up(999)]
    with demiface.Gallery(path, recipe="deep") as running, demiface.Gallery(path) as other:
        running.create()
        index = index_of(running)
        for turn in range(60):
            for step in range(chance.randint(1, 3)):
                change_at_random(chance.choice([running, other]), chance, made_up(3 * turn + step))
            assert index_of(running) is index
            assert index.people.ids.tolist() == sorted(one.id for one in other.people() if one.photos)
            from_blocks = Index(*other._session.ready()[:2])
            with monkeypatch.context() as patch:
                patch.setattr(pooled_blocks, "read", lambda *_: None)
                from_templates = Index(*other._session.ready()[:2])
            for one in (index, from_blocks):
                assert one.expired() == from_templates.expired()
                scores = [each.searcher.search(probe, 0.01).scores for each in (one, from_templates)]
                np.testing.assert_allclose(*scores, atol=0.02)
    assert len(blocks_in(path)) > 3


def test_enrolment_stores_the_blocks_and_a_new_process_pools_only_the_rest(
    tmp_path, small_blocks, monkeypatch
):
    with demiface.Gallery(path := tmp_path / "a.db", recipe="deep") as gallery:
        for who in ("s5", "s6", "s10", "s11", "s12"):
            gallery.enrol(who, face(who, 1))
        gallery.update("s6", label="Ada")
    asked, from_templates = [], Pooling.from_templates
    monkeypatch.setattr(
        Pooling, "from_templates", lambda self, ids: asked.extend(ids) or from_templates(self, ids)
    )
    with demiface.Gallery(path) as gallery:
        assert [named(gallery, who) for who in ("s6", "s10", "s12")] == ["s6", "s10", "s12"]
    assert asked == [2, 4, 5, 6, 7]


@pytest.fixture
def with_blocks(own_staff, small_blocks):
    with demiface.Gallery(own_staff) as gallery:
        index_of(gallery)
    assert len(blocks_in(own_staff)) == 1
    return own_staff


@pytest.mark.parametrize("damaged", [False, True])
def test_nothing_is_left_of_an_erased_persons_record(with_blocks, damaged):
    ((_, size, records),) = blocks_in(with_blocks)
    secrets = [records[at : at + 24] for at in range(size - 384, size - 24, 24)]
    assert sum(secret in with_blocks.read_bytes() for secret in secrets) > 10
    if damaged:
        change(with_blocks, "UPDATE pooled SET blanked = 1")
    with demiface.Gallery(with_blocks) as gallery:
        gallery.remove(1)
        assert not any(secret in with_blocks.read_bytes() for secret in secrets)
        assert (named(gallery, "s10"), named(gallery, "s11")) == (None, "s11")


@pytest.mark.slow
def test_a_damaged_block_stops_a_search_until_a_rebuild(with_blocks):
    change(with_blocks, "UPDATE pooled SET records = CAST(x'02' || substr(records, 2) AS BLOB)")
    with demiface.Gallery(with_blocks) as gallery:
        error = refusal(named, gallery, "s10")
        assert (error.code, error.details["templates"]) == ("gallery_damaged", True)
        gallery.rebuild()
        assert len(blocks_in(with_blocks)) == 1
        assert named(gallery, "s10") == "s10"


def test_blocks_of_another_scoring_are_replaced(with_blocks):
    right = blocks_in(with_blocks)
    change(with_blocks, "UPDATE pooled SET fingerprint = 'other', records = zeroblob(length(records))")
    with demiface.Gallery(with_blocks) as gallery:
        assert named(gallery, "s10") == "s10"
    assert blocks_in(with_blocks) == right


def test_a_search_does_not_wait_to_store_a_block(own_staff, small_blocks, monkeypatch):
    monkeypatch.setattr(database, "time", SimpleNamespace(monotonic=count().__next__, sleep=pytest.fail))
    with closing(sqlite3.connect(own_staff)) as writer, demiface.Gallery(own_staff) as gallery:
        writer.execute("BEGIN IMMEDIATE")
        assert named(gallery, "s10") == "s10"
    assert blocks_in(own_staff) == []


def test_another_process_s_changes_count_at_the_next_search(own_staff):
    with demiface.Gallery(own_staff) as gallery, demiface.Gallery(own_staff) as other:
        loaded = index_of(gallery)
        other.enrol("s35", face("s35", 1))
        other.update("s22", expires="2001-01-01")
        other.rename("s10", "Ada")
        other.remove("s11")
        assert [named(gallery, who) for who in ("s35", "s22", "s10", "s11")] == ["s35", None, "Ada", None]
        assert index_of(gallery) is loaded


def test_an_erased_persons_template_leaves_memory_at_once(own_staff):
    def memory():
        return b"".join(column.tobytes() for column in people._columns.values())

    with demiface.Gallery(own_staff) as gallery:
        people = index_of(gallery).people
        row = people.number_of(gallery.person("s22").id)
        secrets = [people._columns[name][row].tobytes() for name in ("values0", "values2", "conditions")]
        assert all(secret in memory() for secret in secrets)
        gallery.remove("s22")
        assert not any(secret in memory() for secret in secrets)


def test_an_erasure_renumbers_nobody_in_the_middle_of_a_search(own_staff, monkeypatch):
    """s10 is the first person, so without them the number that the search has found would be another's."""

    def erase_then_decide(index, *arguments):
        if "s10" in other:
            other.remove("s10")
            assert index.lock.locked()
            updates.append(pool.submit(index_of, gallery))
        return answer(index, *arguments)

    answer, updates = search._answer, []
    monkeypatch.setattr(search, "_answer", erase_then_decide)
    with ThreadPoolExecutor(1) as pool, demiface.Gallery(own_staff) as gallery:
        with demiface.Gallery(own_staff) as other:
            assert named(gallery, "s22") == "s22"
        assert len(updates[0].result(timeout=60).people) == 5
