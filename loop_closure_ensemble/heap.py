"""Keeps freed memory for the next frame."""

import numpy as np


def keep_freed_memory() -> None:
    """glibc hands each freed image back to the kernel, and faulting it in again costs as much as filling it.

    It keeps any block smaller than the largest that it has seen freed, up to 32 MB. So free one that large.
    """
    np.empty(30 << 20, np.uint8)
