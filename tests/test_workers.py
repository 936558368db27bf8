import itertools
import pickle
import time
from concurrent.futures import Executor, Future

import cv2
import pytest
from samples import face

import demiface
from demiface.executors import workers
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
    def slow(number):
        time.sleep(0.003 * (number % 3))
        if number == 5:
            raise demiface.PhotoError("damaged", "five")
        return number

    assert list(workers.each(slow, range(20))) == [*range(5), Problem("damaged", "five"), *range(6, 20)]


def test_an_endless_batch_reads_only_a_little_ahead_and_puts_the_threads_back():
    numbers, threads = itertools.count(), cv2.getNumThreads()
    batch = workers.each(lambda _: cv2.getNumThreads(), numbers)
    assert list(itertools.islice(batch, 50)) == [1] * 50
    batch.close()
    assert next(numbers) <= 50 + 4 * workers.cores()
    assert cv2.getNumThreads() == threads


def test_another_error_ends_the_batch():
    with pytest.raises(ZeroDivisionError):
        list(workers.each(lambda number: 1 / number, [1, 0, 2]))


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
