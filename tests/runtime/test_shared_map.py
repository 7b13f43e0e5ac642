import threading
from itertools import count, islice

import pytest

from tarjuma.runtime.parallel.shared_map import map_with_calling_thread


@pytest.mark.parametrize("thread_count", [1, 2, 5])
@pytest.mark.parametrize("item_count", [0, 1, 2, 50])
def test_results_are_in_input_order(thread_count, item_count):
    results = map_with_calling_thread(str, range(item_count), thread_count)
    assert list(results) == list(map(str, range(item_count)))


def test_calling_thread_runs_the_first_item_and_then_works_with_the_others():
    barrier = threading.Barrier(2, timeout=30)

    def get_thread_id(item):
        if item:
            barrier.wait()
        return threading.get_ident()

    first_id, *other_ids = map_with_calling_thread(get_thread_id, range(3), 2)
    assert first_id == threading.get_ident()
    assert other_ids.count(first_id) == 1


def test_input_is_read_at_most_two_items_per_thread_ahead():
    items = count()
    assert list(islice(map_with_calling_thread(abs, items, 2), 10)) == list(range(10))
    assert next(items) <= 10 + 2 * 2


@pytest.mark.parametrize("zero_index", range(5))
def test_exception_reaches_the_caller_and_stops_the_threads(zero_index):
    threads = set(threading.enumerate())
    with pytest.raises(ZeroDivisionError):
        list(map_with_calling_thread(lambda item: 1 / item, count(-zero_index), 2))
    assert set(threading.enumerate()) <= threads
