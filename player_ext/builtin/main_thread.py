"""Delivers calls from other threads, and POSIX signals, to Qt's main thread."""

import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import shiboken6
from PySide6.QtCore import QCoreApplication, QObject, QSocketNotifier, Qt, Signal


class MainThreadDispatcher(QObject):
    """Runs posted calls in order, on the thread that created it."""

    _call_posted = Signal(object)

    def __init__(self) -> None:
        # Without a parent, the garbage collector could destroy this object on any thread.
        super().__init__(QCoreApplication.instance())
        self._is_closed = False
        self._call_posted.connect(self._run_call, Qt.ConnectionType.QueuedConnection)

    def post_call(self, call: Callable[[], None]) -> None:
        self._call_posted.emit(call)

    def close(self) -> None:
        """Discard pending and future calls, and destroy this object's children."""
        self._is_closed = True
        for child in self.children():
            shiboken6.delete(child)

    def _run_call(self, call: Callable[[], None]) -> None:
        if not self._is_closed:
            call()


@contextmanager
def quit_on_signals(app: QCoreApplication) -> Iterator[None]:
    """Exit the event loop on SIGTERM, SIGINT or SIGHUP, so that controllers can be closed.

    The handlers stay installed after the block, so that a second signal cannot abort the shutdown.
    """
    # Python runs signal handlers only between bytecodes, so a socket wakes Qt to execute some.
    reader, writer = socket.socketpair()
    with reader, writer, ExitStack() as exit_stack:
        writer.setblocking(False)
        exit_stack.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(writer.fileno()))
        notifier = QSocketNotifier(reader.fileno(), QSocketNotifier.Type.Read, app)
        exit_stack.callback(notifier.setEnabled, False)
        notifier.activated.connect(lambda: reader.recv(64))
        for name in ("SIGTERM", "SIGINT", "SIGHUP"):
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), lambda *_: app.exit())
        yield
