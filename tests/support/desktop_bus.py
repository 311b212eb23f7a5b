"""A private D-Bus session, a real mpv on it, and a fake MPRIS player."""

import subprocess
from contextlib import contextmanager

from jeepney import DBusAddress, MessageType, message_bus, new_error, new_method_return, new_signal

from player_ext.mpris.bus import (
    BUS_NAME_PREFIX,
    OBJECT_PATH,
    PLAYER_INTERFACE,
    PROPERTIES_INTERFACE,
    MessageReceiver,
)

_BUS_CONFIG = """<busconfig>
  <type>session</type>
  <listen>unix:path={socket_path}</listen>
  <policy context="default">
    <allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/>
  </policy>
</busconfig>"""


@contextmanager
def run_process(*command, **popen_options):
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **popen_options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def run_session_bus(directory):
    """Run dbus-daemon with its socket in `directory`, and yield its address."""
    config_path = directory / "bus.conf"
    config_path.write_text(_BUS_CONFIG.format(socket_path=directory / "bus"))
    command = ("dbus-daemon", f"--config-file={config_path}", "--nofork", "--print-address")
    with run_process(*command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as daemon:
        yield daemon.stdout.readline().decode().strip()


def run_mpv(*arguments):
    options = ("--no-config", "--no-terminal", "--no-video", "--ao=null", "--ytdl=no", "--idle")
    return run_process("mpv", *options, "--script=/etc/mpv/scripts/mpris.so", *arguments)


class FakeMprisPlayer:
    """Reports the properties that the test sets. Its track id is constant, and its position 0."""

    def __init__(self, name):
        self._properties = {"Position": ("x", 0), "PlaybackStatus": ("s", "Stopped")}
        self.rejects_calls = False
        name_request = message_bus.RequestName(BUS_NAME_PREFIX + name)
        self._receiver = MessageReceiver(self._handle_message, name_request)
        self._receiver.start()

    def play_song(self, length_microseconds=60_000_000, **xesam_tags):
        metadata = {
            f"xesam:{name}": ("as" if isinstance(value, list) else "s", value)
            for name, value in xesam_tags.items()
        }
        metadata |= {"mpris:trackid": ("s", "constant"), "mpris:length": ("x", length_microseconds)}
        self.set_properties(Metadata=("a{sv}", metadata), PlaybackStatus=("s", "Playing"))

    def stop_playback(self):
        self.set_properties(PlaybackStatus=("s", "Stopped"))

    def set_properties(self, **variants):
        # The dictionary is replaced, because the receiving thread may be serializing it.
        self._properties = self._properties | variants
        emitter = DBusAddress(OBJECT_PATH, interface=PROPERTIES_INTERFACE)
        body = (PLAYER_INTERFACE, variants, [])
        self._receiver.send_message(new_signal(emitter, "PropertiesChanged", "sa{sv}as", body))

    def close(self):
        self._receiver.close()

    def _handle_message(self, message):
        if message and message.header.message_type is MessageType.method_call:
            reply = new_method_return(message, "a{sv}", (self._properties,))
            if self.rejects_calls:
                reply = new_error(message, "org.freedesktop.DBus.Error.AccessDenied")
            self._receiver.send_message(reply)
