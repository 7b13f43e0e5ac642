import threading
from concurrent.futures import CancelledError

import numpy as np
import pytest

from tarjuma.runtime.parallel.executor import open_executor, split_into_shards


def test_shards_are_consecutive_ranges_of_about_the_budget():
    assert split_into_shards(np.array([3, 3, 9, 1]), 5) == [range(2), range(2, 3), range(3, 4)]


@pytest.mark.parametrize(
    ("threads", "required_bytes", "is_background"), [(2, 1, True), (1, 1, False), (2, 9999, False)]
)
def test_stage_runs_in_background_if_threads_and_memory_allow(
    threads, required_bytes, is_background
):
    stage_threads, reports = [], []
    with open_executor(threads, lambda *step: reports.append(step), memory="1K") as executor:

        def run_stage(executor):
            stage_threads.append(threading.current_thread())
            return sum(executor.progress.track("Adding", executor.map(abs, [-1, -2, 3]), 3))

        get_result = executor.submit_background(run_stage, required_bytes)
        assert get_result() == get_result() == 6
    assert [thread is not threading.current_thread() for thread in stage_threads] == [is_background]
    assert bool(reports) != is_background


def test_background_stage_is_cancelled_when_executor_closes():
    started = threading.Event()

    def run_forever(executor):
        started.set()
        while True:
            executor.progress.report("Working")

    with open_executor(2) as executor:
        get_result = executor.submit_background(run_forever)
        started.wait()
    with pytest.raises(CancelledError):
        get_result()
