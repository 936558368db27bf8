import itertools
import pickle
import threading
from concurrent.futures import Executor, Future, ThreadPoolExecutor

import cv2
import pytest
from nearly import same
from samples import PEOPLE, blank, covered, encoded, face, scene

import demiface
from demiface.executors import batch, workers
from demiface.io.sources import source_of
from demiface.pipeline import RecipeSpec
from demiface.pipeline.photo import Job, Plan, analyse_photos
from demiface.types import Problem


class Remote(Executor):
    """Sends each task through pickle, to where the caller's files do not exist."""

    def __init__(self, vanish):
        self.vanish = vanish

    def submit(self, *task):
        function, item = pickle.loads(pickle.dumps(task))
        self.vanish(item.name)
        future = Future()
        future.set_result(pickle.loads(pickle.dumps(function(item))))
        return future


def test_results_come_in_order_and_a_bad_photo_keeps_its_place():
    second_is_done = threading.Event()

    def first_ends_late(number):
        assert number > 0 or second_is_done.wait(60)
        if number == 2:  # the other thread has finished number 1 by now
            second_is_done.set()
        if number == 5:
            raise demiface.PhotoError("damaged", "five")
        return number

    with ThreadPoolExecutor(2) as threads:
        results = list(workers.each(first_ends_late, range(20), threads))
    assert results == [*range(5), Problem("damaged", "five"), *range(6, 20)]


def test_an_endless_batch_reads_only_a_little_ahead_and_puts_the_threads_back():
    numbers, threads = itertools.count(), cv2.getNumThreads()
    results = workers.each(lambda _: cv2.getNumThreads(), numbers)
    assert list(itertools.islice(results, 50)) == [1] * 50
    results.close()
    assert next(numbers) <= 50 + workers.TASKS_PER_WORKER * workers.cores()
    assert cv2.getNumThreads() == threads


def test_another_error_ends_the_batch_after_the_results_before_it():
    results = workers.each(lambda number: 1 / number, [1, 2, 4, 0, 5])
    assert list(itertools.islice(results, 3)) == [1, 0.5, 0.25]
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_the_caller_runs_tasks_while_the_pool_is_busy():
    caller, has_helped = threading.current_thread(), threading.Event()

    def blocked_until_the_caller_helps(number):
        if threading.current_thread() is caller:
            has_helped.set()
        return has_helped.wait(60) and number + 1

    assert list(workers.each(blocked_until_the_caller_helps, range(200))) == list(range(1, 201))


@pytest.fixture(scope="module")
def mixed_photos():
    """Good photos, with every kind of refused one between them."""
    pair = scene((460, 240), (face("s22", 2), 20, 10, 2), (face("s11", 2), 250, 10, 2))
    odd = [b"", encoded(pair), encoded(covered(face("s10", 2), "mask")), encoded(blank())]
    return [photo for who, other in zip(PEOPLE, odd, strict=False) for photo in (other, face(who, 2))]


def test_a_batch_gives_what_each_photo_gives_alone(staff_of, mixed_photos):
    with demiface.Gallery(staff_of("deep")) as gallery:
        alone = [next(gallery.identify_all([photo])).to_dict() for photo in mixed_photos]
        assert [len(line["faces"]) for line in alone] == [0, 1, 2, 1, 1, 1, 0, 1]
        assert [line.to_dict() for line in gallery.identify_all(mixed_photos)] == same(alone)


def test_photos_that_are_not_clear_give_their_faces_to_no_other_photo_of_the_group(models, mixed_photos):
    plan = Plan(RecipeSpec("deep"), require_clear=True)
    jobs = [Job(source_of(photo), plan) for photo in mixed_photos]
    together = analyse_photos(jobs)
    assert [each.error.code for each in together[::2]] == [
        "empty_file",
        "several_faces",
        "covered",
        "no_face",
    ]
    for job, analysis in zip(jobs[1::2], together[1::2], strict=True):
        (found,), (alone,) = analysis.faces, analyse_photos([job])[0].faces
        assert found.box == alone.box
        assert found.template.embeddings[0] @ alone.template.embeddings[0] > 0.99


def test_each_job_of_a_batch_keeps_its_own_plan(models):
    purposes = ["check", "search", "search", "enrol", "check"]
    jobs = [Job(source_of(face("s5", 2)), Plan(RecipeSpec("deep"), purpose=each)) for each in purposes]
    templates = [analysis.faces[0].embedded for analysis in batch.run(jobs)]
    assert [each and len(each.embeddings) for each in templates] == [None, 1, 1, 3, None]


def test_a_remote_worker_gets_the_photos_bytes(models, tmp_path):
    photos = [tmp_path / name for name in ("a.png", "missing.png", "b.png")]
    for path in photos[::2]:
        path.write_bytes(face("s22", 1).read_bytes())
    local = list(demiface.check_all(photos))
    assert list(demiface.check_all(photos, executor=Remote(lambda name: (tmp_path / name).unlink()))) == local
    assert not list(tmp_path.iterdir())


def test_a_camera_may_refill_its_buffer_during_a_batch(staff_of):
    from demiface.io import sources

    def frames():
        buffer = sources.read(face("s5", 2)).copy()
        for who in ("s5", "s10", "s22"):
            buffer[:] = sources.read(face(who, 2))
            yield buffer

    with demiface.Gallery(staff_of("deep")) as gallery:
        assert [line.faces[0].person for line in gallery.identify_all(frames())] == ["s5", "s10", "s22"]
