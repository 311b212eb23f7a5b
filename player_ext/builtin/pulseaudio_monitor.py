"""Detects that Qt has lost a connection to PulseAudio.

Qt 6.12 then still lists the server's devices, and aborts the process if a sink is started on one.
It tries to reconnect only once, so a running server does not imply a connection. No API reports
the state, but each connection has a named thread for as long as it exists.
"""

import threading
from contextlib import suppress
from pathlib import Path

_CONNECTION_THREAD_NAME = b"QPulseAudioEngi\n"


class _ConnectionMonitor:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._expected_count = 0  # stays 0 if Qt uses another audio server

    def record_connections(self) -> None:
        """Call it after listing devices and after starting a sink: each opens a connection."""
        with self._lock:
            self._expected_count = max(self._expected_count, _count_connections())

    def is_connection_lost(self) -> bool:
        return _count_connections() < self._expected_count


def _count_connections() -> int:
    count = 0
    for path in Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):  # The thread has just exited.
            count += path.read_bytes() == _CONNECTION_THREAD_NAME
    return count


# Qt's connections are shared by the whole process.
connection_monitor = _ConnectionMonitor()
