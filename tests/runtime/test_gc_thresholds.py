import gc

import pytest

from tarjuma.runtime.parallel.executor import open_executor
from tarjuma.runtime.parallel.gc_thresholds import JOB_THRESHOLD


@pytest.mark.parametrize("initial_threshold", [0, 700, 10 * JOB_THRESHOLD])
def test_threshold_is_restored_after_outermost_job(initial_threshold):
    previous_thresholds = gc.get_threshold()
    gc.set_threshold(initial_threshold, 5, 6)
    try:
        with pytest.raises(KeyError), open_executor(1):
            with open_executor(1):
                pass
            assert gc.get_threshold() == (
                initial_threshold and max(initial_threshold, JOB_THRESHOLD),
                5,
                6,
            )
            raise KeyError
        assert gc.get_threshold() == (initial_threshold, 5, 6)
    finally:
        gc.set_threshold(*previous_thresholds)
