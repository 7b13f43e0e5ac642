"""Rounding float32 arrays so that `array_compression` stores them in few bits.

Models are quantized when they are trained, so saving and loading change no value.
"""

import numpy as np

from tarjuma.runtime.arrays import Array, set_read_only


def round_to_step(values: Array, step: float | Array) -> Array:
    """Return read-only float32 `values`, rounded to multiples of `step`, a power of two."""
    rounded = np.divide(values, step, dtype=np.float32)
    np.rint(rounded, out=rounded)
    rounded *= step
    rounded += 0  # replaces -0.0, which has no fixed-point form
    return set_read_only(rounded)


def round_significand(values: Array, bit_count: int) -> Array:
    """Return read-only float32 `values`, rounded to `bit_count` significant bits."""
    significands, exponents = np.frexp(values.astype(np.float32))
    return set_read_only(np.ldexp(round_to_step(significands, 2.0**-bit_count), exponents))
