import numpy as np

from tarjuma.runtime.arrays import Ragged, find_group_maxima


def test_ragged_rows_are_selected_and_summed():
    rows = Ragged.from_rows([[1, 2], [], [3, 4, 5]])
    assert rows.take(np.array([2, 1, 0, 2])).values.tolist() == [3, 4, 5, 1, 2, 3, 4, 5]
    assert rows.sum_rows().tolist() == [3, 0, 12]


def test_first_maximum_of_each_group_is_found():
    assert find_group_maxima(np.array([1, 0, 1, 1]), np.array([-3, -9, -1, -1]), 2).tolist() == [
        1,
        2,
    ]
