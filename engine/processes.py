"""Starting worker processes, and limiting the CPU and memory that processes use."""

import os
import sys
import threading
from collections.abc import Callable

_SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"
)
# Parameters of `mallopt`, from malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3


def build_worker_command(module: str, *arguments: str) -> list[str]:
    # -P keeps the working directory off `sys.path`: it might contain another `engine` package.
    return [sys.executable, "-P", "-m", module, *arguments]


def build_worker_environment() -> dict[str, str]:
    return os.environ | _SINGLE_THREAD_ENVIRONMENT


def initialize_worker(
    niceness: int, on_line: Callable[[bytes], object] = lambda line: None
) -> None:
    """Lower this process's priority, and exit when stdin closes, as it does if the parent dies.

    `on_line` is called on a background thread with each line of stdin.
    """

    def read_stdin() -> None:
        # Unbuffered, since Python aborts if it exits while a thread holds a buffer's lock.
        for line in open(0, "rb", buffering=0, closefd=False):  # noqa: SIM115
            on_line(line)
        os._exit(1)

    threading.Thread(target=read_stdin, daemon=True).start()
    if sys.platform != "win32":
        os.nice(niceness)


def configure_malloc() -> None:
    """Make glibc release large freed blocks. By default, each thread's heap keeps up to 32 MB."""
    import ctypes

    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, 2 << 20)
        mallopt(_M_TRIM_THRESHOLD, 4 << 20)
