"""JIT compilation of kernels with Numba."""
