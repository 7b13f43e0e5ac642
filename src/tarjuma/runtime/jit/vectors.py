"""Arithmetic on float32 vectors, for use in kernels."""

import numpy as np

from tarjuma.runtime.arrays import Array
from tarjuma.runtime.jit.decorators import inlined

ONE = np.float32(1)


@inlined
def clear_vector(vector: Array) -> None:
    """Set every element of `vector` to 0."""
    for index in range(len(vector)):
        vector[index] = 0


@inlined
def add_scaled_vector(total: Array, vector: Array, factor: np.float32) -> None:
    """Add `factor * vector` to `total`, in place."""
    for index in range(len(total)):
        total[index] += factor * vector[index]


@inlined
def sum_rows(total: Array, matrix: Array, row_indices: Array) -> None:
    """Set `total` to the sum of the rows `row_indices` of `matrix`, skipping negative indices."""
    clear_vector(total)
    for row_index in row_indices:
        if row_index >= 0:
            add_scaled_vector(total, matrix[row_index], ONE)


@inlined
def compute_dot_product(left: Array, right: Array) -> np.float32:
    """Return the dot product of `left` and `right`."""
    total = np.float32(0)
    for index in range(len(left)):
        total += left[index] * right[index]
    return total


@inlined
def apply_adagrad_step(
    weights: Array, gradient: Array, squared_sums: Array, row_index: int, learning_rate: np.float32
) -> None:
    """Move one row of `weights` along `gradient` by an AdaGrad step.

    `squared_sums[row_index]` accumulates the mean square of each of the row's gradients.
    """
    squared_sums[row_index] += compute_dot_product(gradient, gradient) / len(weights)
    add_scaled_vector(weights, gradient, learning_rate / np.sqrt(squared_sums[row_index]))
