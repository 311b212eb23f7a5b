"""Finds the MPRIS applications on the bus, and decides whose plays are recorded."""

import re
from collections.abc import Callable
from contextlib import closing, suppress

from player_ext.events import ErrorOccurred, EventHandler
from player_ext.mpris.bus import (
    ROOT_INTERFACE,
    BusConnection,
    MessageReceiver,
    subscribe_to_signals,
)
from player_ext.remote import CommandRejectedError
from player_ext.settings import MPRIS_ID_PREFIX, PlayerSettings
from player_ext.worker import CoalescingWorker

SEGUE_APP_ID = "segue"
_BUS_NAME_AFFIX_PATTERN = re.compile(r"^org\.mpris\.mediaplayer2\.|\.(?:instance|mpris_).*$")
# Browsers, video players, and proxies for another player or device.
_NON_MUSIC_APPS = frozenset(
    """brave chrome chromium edge epiphany falkon firefox floorp librewolf opera qutebrowser
    vivaldi waterfox webkit zen plasma-browser-integration totem showtime freetube
    playerctld kdeconnect gsconnect valent""".split()  # noqa: SIM905
)
_MPD_CLIENTS = frozenset(
    "mpd mpdris2 mpd-mpris cantata euphonica mpdevil plattenalbum rmpc ymuse".split()  # noqa: SIM905
)


def parse_app_id(bus_name: str) -> str:
    """Return `bus_name` in lower case, without the MPRIS prefix and any instance suffix."""
    return _BUS_NAME_AFFIX_PATTERN.sub("", bus_name.lower())


def is_mpd_client(app_id: str) -> bool:
    return not _MPD_CLIENTS.isdisjoint(app_id.split("."))


def is_recording_enabled(app_id: str, settings: PlayerSettings) -> bool:
    """Return whether plays in `app_id` are recorded: by default, only for music players."""
    if app_id == SEGUE_APP_ID:
        return False
    is_music_player = _NON_MUSIC_APPS.isdisjoint(app_id.split("."))
    return settings.recording_overrides.get(MPRIS_ID_PREFIX + app_id, is_music_player)


def list_running_apps() -> dict[str, str]:
    """Return the display name of each running application except Segue, by app id."""
    display_names = {}
    with closing(BusConnection()) as bus:
        for bus_name in bus.list_player_names():
            app_id = parse_app_id(bus_name)
            identity = None
            with suppress(CommandRejectedError):
                identity = bus.get_properties(bus_name, ROOT_INTERFACE).get("Identity")
            display_names[app_id] = str(identity or app_id)
    display_names.pop(SEGUE_APP_ID, None)
    return display_names


class PlayerDiscovery:
    """Calls `on_discovered` once with the id of each application, on a worker thread."""

    def __init__(self, on_discovered: Callable[[str], None], emit_event: EventHandler) -> None:
        self._on_discovered = on_discovered
        self._known_app_ids = {SEGUE_APP_ID}
        self._receiver: MessageReceiver | None = None
        self._is_closed = False
        self._worker = CoalescingWorker(
            "mpris-discovery",
            self._discover_apps,
            lambda error: emit_event(ErrorOccurred(str(error))),
        )
        self._worker.request_run()

    def close(self) -> None:
        self._is_closed = True
        self._worker.close(timeout_seconds=1.0)

    def _discover_apps(self) -> None:
        if self._is_closed:
            if self._receiver:
                self._receiver.close()
            return
        if self._receiver is None or self._receiver.is_disconnected:
            self._receiver = subscribe_to_signals(self._worker.request_run, include_playback=False)
        with closing(BusConnection()) as bus:
            new_app_ids = set(map(parse_app_id, bus.list_player_names())) - self._known_app_ids
        for app_id in sorted(new_app_ids):
            self._known_app_ids.add(app_id)
            self._on_discovered(app_id)
