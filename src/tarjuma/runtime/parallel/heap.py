"""Returning freed heap memory to the operating system."""

import ctypes
import platform


def release_free_memory() -> None:
    """Unmap the free pages of the C heap. Call this between the stages of a large job.

    glibc keeps one arena per thread, each at its own peak size. Other C libraries need no call.
    """
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
