"""Connections to the D-Bus session bus."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from jeepney import DBusAddress, DBusErrorResponse, MatchRule, Message, message_bus, new_method_call
from jeepney.bus import get_bus
from jeepney.io.blocking import DBusConnection, prep_socket
from jeepney.wrappers import unwrap_msg

from player_ext.remote import CommandRejectedError, PlayerUnavailableError

OBJECT_PATH = "/org/mpris/MediaPlayer2"
ROOT_INTERFACE = "org.mpris.MediaPlayer2"
PLAYER_INTERFACE = f"{ROOT_INTERFACE}.Player"
PROPERTIES_INTERFACE = "org.freedesktop.DBus.Properties"
BUS_NAME_PREFIX = f"{ROOT_INTERFACE}."
TIMEOUT_SECONDS = 3.0


@contextmanager
def _translate_connection_errors() -> Iterator[None]:
    try:
        yield
    except (OSError, KeyError, RuntimeError, ValueError) as error:
        cause = "DBUS_SESSION_BUS_ADDRESS is not set" if isinstance(error, KeyError) else error
        message = f"Cannot reach the desktop's D-Bus session: {cause}."
        raise PlayerUnavailableError(message) from error


def _open_connection(*initial_messages: Message) -> DBusConnection:
    """Connect and send `initial_messages`. Unlike jeepney's opener, close the socket on failure."""
    with _translate_connection_errors():
        bus_socket = prep_socket(get_bus("SESSION"), timeout=TIMEOUT_SECONDS)
        try:
            connection = DBusConnection(bus_socket)
            for message in initial_messages:
                connection.send(message)
        except BaseException:
            bus_socket.close()
            raise
    return connection


class BusConnection:
    """Not thread-safe. Raises only `PlayerUnavailableError` and `CommandRejectedError`."""

    def __init__(self) -> None:
        self._connection = _open_connection()

    def call_method(
        self,
        bus_name: str,
        method: str,
        signature: str = "",
        *arguments: object,
        object_path: str = OBJECT_PATH,
    ) -> Any:
        """Call `method`, given as "INTERFACE.MEMBER". Return the reply's first value, or None."""
        interface, _, member = method.rpartition(".")
        address = DBusAddress(object_path, bus_name, interface)
        return self._send_request(new_method_call(address, member, signature or None, arguments))

    def get_properties(self, bus_name: str, interface: str) -> dict[str, Any]:
        variants = self.call_method(bus_name, f"{PROPERTIES_INTERFACE}.GetAll", "s", interface)
        return unwrap_variants(variants)

    def list_player_names(self) -> list[str]:
        bus_names = self._send_request(message_bus.ListNames())
        return sorted(name for name in bus_names if name.startswith(BUS_NAME_PREFIX))

    def get_process_id(self, bus_name: str) -> int:
        return int(self._send_request(message_bus.GetConnectionUnixProcessID(bus_name)))

    def close(self) -> None:
        self._connection.close()

    def _send_request(self, message: Message) -> Any:
        with _translate_connection_errors():
            try:
                reply = self._connection.send_and_get_reply(message, timeout=TIMEOUT_SECONDS)
                values = unwrap_msg(reply)
            except TimeoutError as error:
                raise CommandRejectedError("The player does not answer.") from error
            except DBusErrorResponse as error:
                cause = error.data[0] if error.data else error.name
                raise CommandRejectedError(f"The player refused: {cause}") from error
        return values[0] if values else None


def unwrap_variants(variants: object) -> dict[str, Any]:
    """Convert `{key: (signature, value)}` to `{key: value}`, ignoring anything of another shape."""
    items = variants.items() if isinstance(variants, dict) else ()
    return {
        key: variant[1]
        for key, variant in items
        if isinstance(variant, tuple) and len(variant) == 2
    }


class MessageReceiver:
    """Passes each incoming message to `on_message`, on a dedicated connection and thread.

    If the bus disconnects, `is_disconnected` is set and `on_message` receives None.
    """

    def __init__(
        self, on_message: Callable[[Message | None], None], *initial_messages: Message
    ) -> None:
        self.is_disconnected = False
        self._on_message = on_message
        self._is_closed = False
        self._send_lock = threading.Lock()
        self._connection = _open_connection(*initial_messages)
        self._thread = threading.Thread(target=self._receive_messages, name="d-bus", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def send_message(self, message: Message) -> None:
        """Send `message` from any thread. It is dropped if the connection is closed."""
        with self._send_lock, suppress(OSError):
            self._connection.send(message)

    def close(self) -> None:
        """Make the receiving thread close the connection and exit."""
        self._is_closed = True
        with suppress(OSError):
            self._connection.sock.shutdown(socket.SHUT_RDWR)

    def _receive_messages(self) -> None:
        try:
            while not self._is_closed:
                self._on_message(self._connection.receive())
        except OSError:
            if not self._is_closed:
                self.is_disconnected = True
                self._on_message(None)
        finally:
            with self._send_lock:
                self._connection.close()


def subscribe_to_signals(on_signal: Callable[[], None], include_playback: bool) -> MessageReceiver:
    """Call `on_signal` when a player appears or exits and, if `include_playback`, when it signals.

    The bus's reply to the subscription also calls it, so no change before that is missed.
    """
    owner_rule = MatchRule(type="signal", member="NameOwnerChanged")
    owner_rule.add_arg_condition(0, ROOT_INTERFACE, "namespace")
    rules = [owner_rule]
    if include_playback:
        rules.append(MatchRule(type="signal", path=OBJECT_PATH))
    receiver = MessageReceiver(lambda _: on_signal(), *map(message_bus.AddMatch, rules))
    receiver.start()
    return receiver
