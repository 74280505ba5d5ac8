import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import lect
from lect.core.messages import collect_notes, note
from lect.runtime.parallel import imap_threads, map_shards, map_threads


def test_nested_maps_keep_order_and_notes_on_the_same_threads():
    threads = set()

    def inner(pair):
        threads.add(threading.get_ident())
        return sum(map_threads(abs, pair))

    def outer(number):
        note(f"Saw {number % 2}.")
        return map_threads(inner, [(number, -other) for other in range(40)])

    with lect.using(jobs=3), collect_notes() as notes:
        found = map_threads(outer, range(20))
    assert found == [[number + other for other in range(40)] for number in range(20)]
    assert set(notes) == {"Saw 0.", "Saw 1."} and len(threads) <= 3


def test_an_idle_thread_joins_a_nested_map():
    both = threading.Barrier(2, timeout=30)

    def outer(count):
        return sorted(map_threads(lambda _: both.wait(), range(count)))

    with lect.using(jobs=2):
        assert map_threads(outer, [0, 2]) == [[], [0, 1]]


def test_a_failure_ends_the_nested_work_of_other_items():
    started, done = threading.Event(), []

    def outer(fails):
        if fails:
            started.wait(30)
            raise lect.LectError("No.")
        for _ in imap_threads(done.append, iter(int, 1)):
            started.set()

    with lect.using(jobs=2), pytest.raises(lect.LectError):
        map_threads(outer, [True, False])
    assert done


def test_a_failed_nested_map_outlasts_its_other_items():
    both, finished = threading.Barrier(2, timeout=30), []

    def inner(fails):
        both.wait()
        if fails:
            raise lect.LectError("No.")
        time.sleep(0.05)
        finished.append(True)

    def outer(items):
        with suppress(lect.LectError):
            map_threads(inner, items)
        return len(finished)

    with lect.using(jobs=2):
        assert map_threads(outer, [[], [True, False]])[1] == 1


def test_a_nested_map_keeps_no_finished_item():
    class Item:
        pass

    both = threading.Barrier(2, timeout=30)

    def outer(_):
        both.wait()
        alive = [weakref.ref(item) for item in imap_threads(lambda _: Item(), range(50))]
        count = sum(reference() is not None for reference in alive)
        both.wait()
        return count

    with lect.using(jobs=2):
        assert max(map_threads(outer, range(2))) <= 1


def test_a_lazy_map_reads_only_a_little_ahead():
    items = iter(range(1000))
    with lect.using(jobs=2):
        assert next(imap_threads(abs, items)) == 0
    assert next(items) <= 5


def test_an_executor_passes_each_note_on_once(caplog):
    def work(text, number):
        note(text)
        return number

    with ThreadPoolExecutor(2) as pool, lect.using(executor=pool), collect_notes() as notes:
        assert list(map_shards(work, "Seen.", range(9))) == list(range(9))
    assert (notes, caplog.messages) == (["Seen."], ["Note: Seen."])
