"""Process-wide settings. They are the command line's to make; importing the package changes none."""

import ctypes
import os
import platform
import warnings

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


def prepare_process() -> None:
    """Applies the command line's settings to this process. Training is faster for it, and holds on to more memory."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # Pictures have a stated limit of their own.
    warnings.filterwarnings("ignore", message=".*decompression bomb")
    if platform.libc_ver()[0] == "glibc":
        # By default each large tensor is mapped afresh and handed back, and every step pays for its page faults.
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, 1 << 30)
