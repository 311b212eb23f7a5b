"""Connections to MPD: address resolution, commands and change notifications."""

import os
import re
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, Self

import mpd
import msgspec

from engine.engine import Engine
from player_ext.credentials import CredentialError
from player_ext.mpd.password import get_saved_password, split_password
from player_ext.remote import CommandRejectedError, PlayerUnavailableError
from player_ext.settings import PlayerSettings

DEFAULT_PORT = "6600"
COMMAND_TIMEOUT_SECONDS = 10
# A server that loses power never closes the connection, so an idle one is reopened periodically.
IDLE_TIMEOUT_SECONDS = 300
_ADVICE_BY_ERROR_CODE = {
    mpd.FailureResponseCode.PLAYLIST_MAX: (
        " Its queue is full: remove songs, switch on consume mode, or raise max_playlist_length."
    ),
}

type MpdResponse = dict[str, Any]  # the fields of one song, or of `status`
type MpdCommand = tuple[Any, ...]  # the command name, then its arguments


class MpdCommandError(CommandRejectedError):
    """The server answered `command` with an error."""

    def __init__(self, error: mpd.CommandError) -> None:
        advice = _ADVICE_BY_ERROR_CODE.get(error.errno, "")
        super().__init__(f"MPD refused: {error.msg or error}.{advice}")
        self.command: str | None = error.command
        self.is_permission_error = error.errno is mpd.FailureResponseCode.PERMISSION
        self.is_missing_error = error.errno is mpd.FailureResponseCode.NO_EXIST


class MpdAddress(msgspec.Struct, frozen=True):
    host: str  # a host name, a socket path, or "@" followed by an abstract socket name
    port: str = DEFAULT_PORT
    password: str = ""

    @classmethod
    def from_settings(cls, engine: Engine) -> Self:
        """Resolve the address from the settings, then `MPD_HOST` and `MPD_PORT`, then defaults."""
        settings = engine.settings.get_section(PlayerSettings)
        port = settings.mpd_port or os.environ.get("MPD_PORT")
        variable_host, variable_password = split_password(os.environ.get("MPD_HOST", ""))
        host, password = split_password(settings.mpd_host)
        if host in ("", variable_host):
            host = variable_host or ("localhost" if port else _find_default_host())
            password = password or variable_password
        try:
            password = password or get_saved_password(engine, settings)
        except CredentialError as error:
            raise PlayerUnavailableError(f"Cannot read MPD's password. {error}") from error
        return cls(os.path.expanduser(host), str(port or DEFAULT_PORT), password)

    def __str__(self) -> str:
        return self.host if self.host.startswith(("/", "@")) else f"{self.host}:{self.port}"

    __repr__ = __str__  # The generated repr would expose the password.


def _find_default_host() -> str:
    """Return the first existing socket path that other MPD clients try, or "localhost"."""
    runtime_directory = os.environ.get("XDG_RUNTIME_DIR", "/run")
    socket_paths = (f"{runtime_directory}/mpd/socket", "/run/mpd/socket")
    return next(filter(os.path.exists, socket_paths), "localhost")


class MpdClient(mpd.MPDClient):  # type: ignore[misc]
    """Closes the socket on the two error paths where python-mpd2 leaks it."""

    def shut_down_socket(self) -> None:
        """Make a blocked read fail. May be called from any thread."""
        if open_socket := self._sock:
            with suppress(OSError):
                open_socket.shutdown(socket.SHUT_RDWR)

    def _connect_unix(self, path: str) -> socket.socket:
        if not hasattr(socket, "AF_UNIX"):
            raise mpd.ConnectionError("Unix domain sockets are not supported on this platform")
        unix_socket = socket.socket(socket.AF_UNIX)
        try:
            unix_socket.settimeout(self.timeout)
            unix_socket.connect(path)
        except BaseException:
            unix_socket.close()
            raise
        return unix_socket

    def _reset(self) -> None:
        # The base class calls this from `__init__`, from `disconnect` and after a failed write.
        if getattr(self, "_sock", None):
            for resource in (self._rbfile, self._wfile, self._sock):
                with suppress(OSError):
                    resource.close()
        super()._reset()


class MpdConnection:
    """Not thread-safe. Raises only `PlayerUnavailableError` and `CommandRejectedError`."""

    def __init__(self, address: MpdAddress) -> None:
        self.address = address
        self._client = MpdClient()
        self._client.timeout = COMMAND_TIMEOUT_SECONDS
        self._client.idletimeout = IDLE_TIMEOUT_SECONDS
        try:
            with self._translate_errors():
                self._client.connect(address.host, address.port)
                if address.password:
                    self._client.password(address.password)
                self._client.status()  # Fails if a password is required.
        except CommandRejectedError as error:
            self.close()
            advice = "Give the right password in Settings, or as MPD_HOST=PASSWORD@HOST."
            raise PlayerUnavailableError(f"{error} {advice}") from error

    @property
    def protocol_version(self) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"\d+", self._client.mpd_version or "")))

    @cached_property
    def is_mopidy(self) -> bool:
        """Mopidy claims protocol version 0.19, but lacks a command of that version."""
        is_old_version = self.protocol_version < (0, 20)
        return is_old_version and "readcomments" not in self.send_command("commands")

    def set_timeout(self, seconds: float) -> None:
        self._client.timeout = seconds

    def send_command(self, name: str, *arguments: object) -> Any:
        _validate_arguments(arguments)
        with self._translate_errors():
            return getattr(self._client, name)(*arguments)

    def send_command_list(self, commands: Sequence[MpdCommand]) -> list[Any]:
        """Run `commands` with no other client's command in between, and return the responses.

        The first command that fails aborts the rest.
        """
        for command in commands:
            _validate_arguments(command)
        with self._translate_errors():
            self._client.command_list_ok_begin()
            for name, *arguments in commands:
                getattr(self._client, name)(*arguments)
            return list(self._client.command_list_end())

    def interrupt_command(self) -> None:
        """Abort a command that blocks another thread. The connection becomes unusable."""
        self._client.shut_down_socket()

    def close(self) -> None:
        with suppress(OSError):
            self._client.disconnect()

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except mpd.CommandError as error:
            raise MpdCommandError(error) from error
        except (OSError, mpd.MPDError, UnicodeError) as error:
            self.close()
            cause = getattr(error, "strerror", None) or error
            message = f"Cannot reach MPD at {self.address}: {cause}."
            raise PlayerUnavailableError(message) from error


def _validate_arguments(arguments: Sequence[object]) -> None:
    """Reject newlines: the protocol cannot escape one, so the rest would run as a command."""
    if any(isinstance(argument, str) and "\n" in argument for argument in arguments):
        raise CommandRejectedError("MPD cannot take a name with a line break in it.")


class IdleListener:
    """Runs MPD's `idle` command in a loop, on a dedicated connection and thread.

    `on_change` receives the names of the changed subsystems. The list is empty after a reconnect,
    and in the last call, before which `is_disconnected` is set.
    """

    def __init__(self, address: MpdAddress, on_change: Callable[[list[str]], None]) -> None:
        self.is_disconnected = False
        self._on_change = on_change
        self._is_closed = False
        self._connection = MpdConnection(address)
        threading.Thread(target=self._run_idle_loop, name="mpd-idle", daemon=True).start()

    def close(self) -> None:
        self._is_closed = True
        self._connection.interrupt_command()

    def _run_idle_loop(self) -> None:
        try:
            with suppress(PlayerUnavailableError, CommandRejectedError):
                while not self._is_closed:
                    self._on_change(self._wait_for_changes())
        finally:
            self._connection.close()
        self.is_disconnected = True
        self._on_change([])

    def _wait_for_changes(self) -> list[str]:
        try:
            return list(self._connection.send_command("idle"))
        except PlayerUnavailableError as error:
            if not isinstance(error.__cause__, TimeoutError):
                raise
        self._connection = MpdConnection(self._connection.address)
        return []
