"""Allows one window per data directory: a second launch forwards its arguments to the first."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QStandardPaths, QThread, Signal
from PySide6.QtNetwork import QLocalServer, QLocalSocket

from engine.errors import SegueError

TIMEOUT_MS = 10_000
RETRY_DELAY_MS = 100


class SingleInstanceGuard(QObject):
    launch_requested = Signal(list)  # the paths that were passed to a later launch

    def __init__(self, data_directory: Path) -> None:
        super().__init__()
        # The path of `data_directory` may exceed the length limit of a socket path.
        runtime_directory = QStandardPaths.writableLocation(
            QStandardPaths.StandardLocation.RuntimeLocation
        )
        digest = hashlib.sha256(bytes(data_directory.resolve())).hexdigest()[:12]
        self._socket_path = f"{runtime_directory}/segue-{digest}"
        self._lock = QLockFile(f"{self._socket_path}.lock")
        self._lock.setStaleLockTime(0)
        self._server = QLocalServer(self)
        self._server.setSocketOptions(QLocalServer.SocketOption.UserAccessOption)
        self._server.newConnection.connect(self._accept_connection)

    def acquire_or_forward(self, paths: Sequence[Path]) -> bool:
        """Return True if this is the only instance. Otherwise send `paths` to the other one."""
        # The other instance holds the lock but does not listen while it starts up or shuts down.
        for _ in range(TIMEOUT_MS // RETRY_DELAY_MS):
            if self._lock.tryLock(0) or self._lock.error() != QLockFile.LockError.LockFailedError:
                QLocalServer.removeServer(self._socket_path)
                self._server.listen(self._socket_path)
                return True
            socket = QLocalSocket()
            socket.connectToServer(self._socket_path)
            if socket.waitForConnected(RETRY_DELAY_MS):
                socket.write(json.dumps([str(path.absolute()) for path in paths]).encode() + b"\n")
                socket.waitForBytesWritten(TIMEOUT_MS)
                return False
            QThread.msleep(RETRY_DELAY_MS)
        raise SegueError("Segue's window is already open, but does not answer.")

    def stop_listening(self) -> None:
        self._server.close()

    def release_lock(self) -> None:
        self._lock.unlock()

    def _accept_connection(self) -> None:
        socket = self._server.nextPendingConnection()
        socket.readyRead.connect(self._read_requests)
        socket.disconnected.connect(socket.deleteLater)

    def _read_requests(self) -> None:
        for socket in self._server.findChildren(QLocalSocket):
            if socket.canReadLine():
                paths = json.loads(bytes(socket.readLine().data()))
                self.launch_requested.emit([Path(path) for path in paths])
