"""Starts Qt's audio back end off the UI thread, because loading it takes 50 to 200 ms."""

import threading

from PySide6.QtCore import QEventLoop
from PySide6.QtMultimedia import QAudioDevice, QMediaDevices

from player_ext.builtin.pulseaudio_monitor import connection_monitor

_start_lock = threading.Lock()
_started = threading.Event()


def get_default_device() -> QAudioDevice:
    """The first call in a process blocks until the back end has started."""
    with _start_lock:
        if not _started.is_set():
            threading.Thread(target=_run_backend, name="audio-backend", daemon=True).start()
            _started.wait()
    return QMediaDevices.defaultAudioOutput()


def _run_backend() -> None:
    """Never returns: Qt handles a lost connection in the events of the thread that opened it."""
    event_loop = QEventLoop()
    QMediaDevices.defaultAudioOutput()
    connection_monitor.record_connections()
    _started.set()
    event_loop.exec()
