"""Detects pauses of the whole machine, using one idle process on each core. Linux only.

A hypervisor can pause a virtual machine for 100 ms, which must not count as a stall in Segue.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.window_probe import LONG_STALL_SECONDS, read_run_queue_seconds

TICK_SECONDS = 0.005

type Interval = tuple[float, float]  # Start and end, from `time.perf_counter`.


@contextmanager
def monitor_machine_pauses() -> Iterator[list[Interval]]:
    """Yield a list that is filled with the pauses when the context exits."""
    pauses: list[Interval] = []
    monitors = [
        subprocess.Popen([sys.executable, "-m", __name__, str(core)], stdout=subprocess.PIPE)
        for core in os.sched_getaffinity(0)
    ]
    try:
        yield pauses
    finally:
        for monitor in monitors:
            monitor.kill()
            timestamps = [float(token) for token in monitor.communicate()[0].split()]
            pauses += zip(timestamps[::2], timestamps[1::2], strict=True)


def subtract_pauses(stall: Interval, pauses: list[Interval]) -> float:
    """Return the duration of `stall`, minus its longest overlap with any of `pauses`."""
    start, end = stall
    overlaps = (min(end, pause_end) - max(start, pause_start) for pause_start, pause_end in pauses)
    return end - start - max([0, *overlaps])


def main(core: int) -> None:
    """Print the start and end of each pause on `core`, until the parent process exits."""
    os.sched_setaffinity(0, {core})
    parent_pid = os.getppid()
    previous_time = time.perf_counter()
    previous_wait = read_run_queue_seconds()
    while os.getppid() == parent_pid:
        time.sleep(TICK_SECONDS)
        current_time = time.perf_counter()
        current_wait = read_run_queue_seconds()
        # Time in the run queue is not a pause, because the running process may be Segue's.
        pause_seconds = current_time - previous_time - (current_wait - previous_wait) - TICK_SECONDS
        if pause_seconds > LONG_STALL_SECONDS:
            print(current_time - pause_seconds, current_time, flush=True)
        previous_time = current_time
        previous_wait = current_wait


if __name__ == "__main__":
    main(int(sys.argv[1]))
