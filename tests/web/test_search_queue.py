"""Searches that wait together are run together, and each still gets its own answer."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import pytest
from nearly import same
from samples import PEOPLE, STRANGERS, blank, encoded, face

from demiface.io.sources import Source
from demiface.pipeline import photo
from demiface.results import PhotoResult
from demiface.service.search_queue import SearchQueue

UPLOADS = [Source(person, face(person, 2).read_bytes()) for person in (*PEOPLE[:4], STRANGERS[0])]


def awaited(coroutine):
    """It runs on another thread, because the browser tests leave an event loop running in this one."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, coroutine).result()


def answers(gallery, searches, thread_count=1, cancelled=()):
    """Every search is queued before a thread starts. Gives each one's response or exception."""
    held = []
    queue = SearchQueue(
        gallery, SimpleNamespace(submit=lambda *call: held.append(partial(*call))), thread_count
    )

    async def all_answers():
        tasks = [asyncio.create_task(queue.identify(*search)) for search in searches]
        await asyncio.sleep(0)
        for number in cancelled:
            tasks[number].cancel()
            await asyncio.wait([tasks[number]])
        for work in held:
            work()
        return await asyncio.gather(*tasks, return_exceptions=True)

    return awaited(all_answers())


def name_in(line):
    return line.faces[0].person


@pytest.fixture
def groups(monkeypatch):
    """The names of the photos in each group that went through the pipeline."""
    seen = []

    def analyse_photos(jobs):
        seen.append([job.source.name for job in jobs])
        if "fault" in seen[-1]:
            raise RuntimeError
        return photo.analyse_photos(jobs)

    monkeypatch.setattr("demiface.executors.batch.analyse_photos", analyse_photos)
    return seen


def test_a_search_gets_the_same_answer_in_a_group_as_alone(gallery, groups):
    uploads = [Source("text", b"no photo"), *UPLOADS, Source("blank", encoded(blank()))]
    searches = [(one, {"top": 1 + number % 2}, PhotoResult.to_dict) for number, one in enumerate(uploads)]
    together = answers(gallery, searches)
    assert groups == [[one.name for one in uploads[start::2]] for start in (0, 1)]
    assert together == [same(answers(gallery, [search])[0]) for search in searches]


def test_a_thread_leaves_work_for_the_others_and_takes_at_most_eight(gallery, groups):
    searches = [(Source("text", b"no photo"), {}, lambda line: line.error.code)] * 20
    assert answers(gallery, searches, thread_count=2) == ["not_an_image"] * 20
    assert [len(group) for group in groups] == [8, 7, 3, 2]


def test_a_fault_reaches_only_the_search_that_caused_it(gallery, groups):
    searches = [(one, {}, name_in) for one in (UPLOADS[0], Source("fault", b""), UPLOADS[1])]
    first, failed, last = answers(gallery, searches)
    assert [first, last] == list(PEOPLE[:2]) and isinstance(failed, RuntimeError)


def test_each_search_is_responded_to_once_unless_it_was_cancelled(gallery):
    responded = []

    def respond(line):
        responded.append(line.path)
        if line.path == PEOPLE[0]:
            raise OSError
        return name_in(line)

    failed, _, *rest = answers(gallery, [(one, {}, respond) for one in UPLOADS], cancelled=[1])
    assert isinstance(failed, OSError) and rest == [*PEOPLE[2:4], None]
    assert responded == [PEOPLE[0], *PEOPLE[2:4], STRANGERS[0]]


def test_a_new_search_does_not_take_the_turn_of_one_that_was_grouped(gallery, groups):
    turns = []
    queue = SearchQueue(gallery, SimpleNamespace(submit=lambda *call: turns.append(partial(*call))), 1)

    async def queued(name):
        task = asyncio.create_task(queue.identify(Source(name, b"no photo"), {}, lambda line: line.path))
        await asyncio.sleep(0)
        return task

    async def in_turns():
        tasks = [await queued("first"), await queued("second")]
        turns[0]()
        tasks.append(await queued("late"))
        turns[1]()
        assert groups == [["first", "second"]]
        turns[2]()
        return await asyncio.gather(*tasks)

    assert awaited(in_turns()) == ["first", "second", "late"]
