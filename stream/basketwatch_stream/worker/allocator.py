"""Keeps glibc from holding on to freed memory."""

import ctypes
import platform

_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """By default each thread has a heap that stays as large as it has ever been."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
