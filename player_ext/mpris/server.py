"""Exports a player over MPRIS, for media keys and the desktop's playback controls."""

import math
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import resources
from typing import Any

from jeepney import (
    DBusAddress,
    HeaderFields,
    Message,
    MessageType,
    message_bus,
    new_error,
    new_method_return,
    new_signal,
)

from engine.engine import Engine
from engine.errors import BadInputError, SegueError
from engine.library.track import TAG_VALUE_SEPARATOR, Origin, Track
from engine.library.track_reference import TrackReference
from engine.parsing.uris import (
    add_time_range,
    display_path,
    path_to_uri,
    split_time_range,
    uri_to_path,
)
from player_ext.events import PlayerEvent, StateChanged
from player_ext.mpris.bus import (
    BUS_NAME_PREFIX,
    OBJECT_PATH,
    PLAYER_INTERFACE,
    PROPERTIES_INTERFACE,
    ROOT_INTERFACE,
    MessageReceiver,
)
from player_ext.mpris.cover_file import CoverFile
from player_ext.mpris.discovery import SEGUE_APP_ID
from player_ext.mpris.status import (
    LOOP_STATUS_BY_REPEAT_MODE,
    REPEAT_MODE_BY_LOOP_STATUS,
    SECONDS_PER_MICROSECOND,
)
from player_ext.player import Player
from player_ext.remote import PlayerUnavailableError
from player_ext.state import UNSAVED_TRACK_ID, PlaybackStatus, PlayerState, QueueEntry, RepeatMode
from player_ext.worker import CoalescingWorker

type Variants = dict[str, tuple[str, Any]]  # name to (D-Bus signature, value)

# `Seeked` is signalled if the position differs from the extrapolated one by more than this.
_SEEK_THRESHOLD_SECONDS = 1.0
_MIME_SUBTYPES = (
    "aac flac mp4 mpeg ogg x-aiff x-ape x-ms-wma x-opus+ogg x-vorbis+ogg x-wav x-wavpack"
)
_ROOT_PROPERTIES: Variants = {
    "Identity": ("s", "Segue"),
    "DesktopEntry": ("s", SEGUE_APP_ID),
    "CanQuit": ("b", True),
    "CanRaise": ("b", True),
    "HasTrackList": ("b", False),
    "SupportedUriSchemes": ("as", ["file"]),
    "SupportedMimeTypes": ("as", [f"audio/{subtype}" for subtype in _MIME_SUBTYPES.split()]),
}


class _CommandSequence:
    """Runs commands on the player's thread, each after the previous one has taken effect.

    A command may therefore read the player's state, and send it several calls that appear as one.
    """

    def __init__(self, player: Player, on_finished: Callable[[], None]) -> None:
        self._player = player
        self._on_finished = on_finished
        self._commands: deque[Callable[[], object]] = deque()
        self._lock = threading.Lock()
        self._initial_state: PlayerState | None = None  # set while a command takes effect

    def get_settled_state(self) -> PlayerState:
        """Return the player's state, without the intermediate states of a command."""
        with self._lock:
            return self._initial_state or self._player.state

    def submit_command(self, command: Callable[[], object]) -> None:
        with self._lock:
            self._commands.append(command)
            if len(self._commands) == 1:
                self._player.post_call(self._start_command)

    def _start_command(self) -> None:
        with self._lock:
            self._initial_state = self._player.state
        try:
            self._commands[0]()
        finally:
            self._player.post_call(self._finish_command)

    def _finish_command(self) -> None:
        with self._lock:
            self._initial_state = None
            self._commands.popleft()
            if self._commands:
                self._player.post_call(self._start_command)
        self._on_finished()


class MprisServer:
    """Does nothing without a session bus. `on_raise` and `on_quit` run on the D-Bus thread."""

    def __init__(
        self,
        engine: Engine,
        player: Player,
        on_raise: Callable[[], None],
        on_quit: Callable[[], None],
    ) -> None:
        self._engine = engine
        self._player = player
        self._receiver: MessageReceiver | None = None
        self._is_closed = False
        self._signalled_state = PlayerState()
        self._signalled_properties = _build_player_properties(self._signalled_state, {})
        self._commands = _CommandSequence(player, lambda: self._worker.request_run())
        self._cover_file = CoverFile()
        self._cover_urls: dict[str, str] = {}  # by track URI, for the current track only
        self._on_raise = on_raise
        self._on_quit = on_quit
        # By (member, signature). They run on the player's thread.
        self._method_handlers: dict[tuple[str, str], Callable[..., object]] = {
            ("Play", ""): player.start_playback,
            ("Pause", ""): player.pause_playback,
            ("PlayPause", ""): self._toggle_playback,
            ("Stop", ""): player.stop_playback,
            ("Next", ""): self._skip_to_next,
            ("Previous", ""): self._skip_to_previous,
            ("Seek", "x"): self._seek_by_offset,
            ("SetPosition", "ox"): self._set_position,
        }
        self._worker = CoalescingWorker("mpris-server", self._update_bus, lambda error: None)
        self._cover_worker = CoalescingWorker("mpris-cover", self._update_cover, lambda error: None)
        self._worker.request_run()
        player.add_event_handler(self._handle_event)

    def close(self) -> None:
        self._is_closed = True
        self._worker.close(timeout_seconds=1.0)
        self._cover_worker.close(timeout_seconds=0.5)

    def _handle_event(self, event: PlayerEvent) -> None:
        if isinstance(event, StateChanged):
            self._worker.request_run()

    def _update_bus(self) -> None:
        """Connect or disconnect as necessary, and signal changes to the player's state."""
        if self._is_closed:
            if self._receiver:
                self._receiver.close()
            return
        if self._receiver is None:
            name_request = message_bus.RequestName(BUS_NAME_PREFIX + SEGUE_APP_ID)
            with suppress(PlayerUnavailableError):
                self._receiver = MessageReceiver(self._handle_message, name_request)
                self._receiver.start()
        if self._receiver:
            self._send_signals(self._receiver)
            self._cover_worker.request_run()

    def _update_cover(self) -> None:
        """Runs on its own worker, so that a slow drive delays no signal."""
        if self._is_closed:
            self._cover_file.close()
            return
        current = self._player.state.current
        track_uri = current.track.uri if current and current.track else ""
        if track_uri not in self._cover_urls:
            self._cover_urls = {track_uri: ""}  # A failure is not retried.
            self._cover_urls = {track_uri: self._cover_file.write_cover(track_uri)}
            self._worker.request_run()

    def _send_signals(self, receiver: MessageReceiver) -> None:
        previous_state = self._signalled_state
        previous_properties = self._signalled_properties
        state = self._commands.get_settled_state()
        properties = _build_player_properties(state, self._cover_urls)
        self._signalled_state = state
        self._signalled_properties = properties
        changed_properties = {
            name: variant
            for name, variant in properties.items()
            if variant != previous_properties[name] and name != "Position"
        }
        if changed_properties:
            emitter = DBusAddress(OBJECT_PATH, interface=PROPERTIES_INTERFACE)
            body: tuple[object, ...] = (PLAYER_INTERFACE, changed_properties, [])
            receiver.send_message(new_signal(emitter, "PropertiesChanged", "sa{sv}as", body))
        position_change = abs(state.estimate_position() - previous_state.estimate_position())
        if state.current is previous_state.current and position_change > _SEEK_THRESHOLD_SECONDS:
            emitter = DBusAddress(OBJECT_PATH, interface=PLAYER_INTERFACE)
            receiver.send_message(new_signal(emitter, "Seeked", "x", (properties["Position"][1],)))

    def _handle_message(self, message: Message | None) -> None:
        if message and self._receiver and message.header.message_type is MessageType.method_call:
            try:
                reply = new_method_return(message, *self._dispatch_call(message))
            except SegueError as error:
                reply = new_error(message, "org.freedesktop.DBus.Error.Failed", "s", (str(error),))
            except KeyError, ValueError:
                reply = new_error(message, "org.freedesktop.DBus.Error.NotSupported")
            self._receiver.send_message(reply)

    def _dispatch_call(self, call: Message) -> tuple[str | None, tuple[Any, ...]]:
        """Return the reply's signature and body.

        May raise `KeyError`, `ValueError` or `SegueError`.
        """
        fields = call.header.fields
        method = (fields[HeaderFields.member], fields.get(HeaderFields.signature, ""))
        properties_by_interface = {
            ROOT_INTERFACE: _ROOT_PROPERTIES,
            PLAYER_INTERFACE: _build_player_properties(
                self._commands.get_settled_state(), self._cover_urls
            ),
        }
        match method:
            case ("Introspect", ""):
                return "s", (resources.files(__package__).joinpath("interfaces.xml").read_text(),)
            case ("GetAll", "s"):
                return "a{sv}", (properties_by_interface[call.body[0]],)
            case ("Get", "ss"):
                return "v", (properties_by_interface[call.body[0]][call.body[1]],)
            case ("Set", "ssv"):
                self._commands.submit_command(self._create_setter(call.body[1], *call.body[2]))
            case ("OpenUri", "s"):
                tracks = [_load_track(self._engine, call.body[0])]
                self._commands.submit_command(partial(self._player.play_now, tracks))
            case ("Raise", ""):
                self._on_raise()
            case ("Quit", ""):
                self._on_quit()
            case ("Ping", ""):
                pass
            case _:
                self._commands.submit_command(partial(self._method_handlers[method], *call.body))
        return None, ()

    def _create_setter(self, name: str, signature: str, value: Any) -> Callable[[], None]:
        match name, signature:
            case "Volume", "d" if math.isfinite(value):
                return partial(self._player.set_volume, value)
            case "Shuffle", "b":
                return partial(self._player.set_shuffle, bool(value))
            case "LoopStatus", "s":
                return partial(self._player.set_repeat, REPEAT_MODE_BY_LOOP_STATUS[value])
            case "Rate", "d":  # 0 means pause, and any other value is clamped to the only rate, 1.
                return self._player.pause_playback if value == 0 else lambda: None
            case _:
                raise ValueError(f"cannot set property {name!r} to {value!r}")

    def _toggle_playback(self) -> None:
        if self._player.state.status is PlaybackStatus.PLAYING:
            self._player.pause_playback()
        else:
            self._player.start_playback()

    def _skip_to_next(self) -> None:
        if _can_go_next(self._player.state):
            self._skip_keeping_status(self._player.skip_to_next)

    def _skip_to_previous(self) -> None:
        if self._player.state.current:
            self._skip_keeping_status(self._player.skip_to_previous)

    def _skip_keeping_status(self, skip_track: Callable[[], None]) -> None:
        """A skip starts playback, but MPRIS requires a paused or stopped player to remain so."""
        status = self._player.state.status
        skip_track()
        if status is PlaybackStatus.PAUSED:
            self._player.pause_playback()
        elif status is PlaybackStatus.STOPPED:
            self._player.stop_playback()

    def _seek_by_offset(self, offset_microseconds: int) -> None:
        state = self._player.state
        position_seconds = state.estimate_position() + offset_microseconds * SECONDS_PER_MICROSECOND
        if position_seconds <= (state.duration or math.inf):
            self._player.seek_to(position_seconds)
        elif state.is_active:
            self._skip_to_next()

    def _set_position(self, track_path: str, position_microseconds: int) -> None:
        state = self._player.state
        position_seconds = position_microseconds * SECONDS_PER_MICROSECOND
        is_in_range = 0 <= position_seconds <= (state.duration or math.inf)
        if is_in_range and track_path == _get_object_path(state.current):
            self._player.seek_to(position_seconds)


def _load_track(engine: Engine, uri: str) -> Track:
    """Return the library's track for the `file:` URI `uri`, or else an unsaved one."""
    path = uri_to_path(uri)
    if path is None or not path.is_absolute():
        raise BadInputError("Segue opens only `file:` URIs with an absolute path.")
    if not path.is_file():
        raise BadInputError(f"{display_path(path)} is not a file.")
    uri = add_time_range(path_to_uri(path), split_time_range(uri)[1])
    track_ids = engine.matcher.find_track_ids([TrackReference(location=uri)], by_tags=False)
    for track in engine.tracks.get_tracks(track_ids.values()).values():
        if track.available and uri_to_path(track.uri) == path:
            return track
    tags = engine.parse_tags({}, display_path(path), None)
    return Track(UNSAVED_TRACK_ID, uri, Origin.FILE, True, 0, tags)


def _can_go_next(state: PlayerState) -> bool:
    return bool(state.upcoming or (state.queue and state.repeat is not RepeatMode.OFF))


def _get_object_path(entry: QueueEntry | None) -> str:
    return f"/{SEGUE_APP_ID}/entry/{entry.key}" if entry else f"{OBJECT_PATH}/TrackList/NoTrack"


def _build_player_properties(state: PlayerState, cover_urls: dict[str, str]) -> Variants:
    return {
        "PlaybackStatus": ("s", state.status.title() if state.is_active else "Stopped"),
        "LoopStatus": ("s", LOOP_STATUS_BY_REPEAT_MODE[state.repeat]),
        "Shuffle": ("b", state.shuffle),
        "Volume": ("d", state.volume),
        "Position": ("x", round(state.estimate_position() / SECONDS_PER_MICROSECOND)),
        "Metadata": ("a{sv}", _build_metadata(state, cover_urls)),
        "CanGoNext": ("b", _can_go_next(state)),
        "CanGoPrevious": ("b", state.current is not None),
        "CanPlay": ("b", bool(state.queue)),
        "CanPause": ("b", bool(state.queue)),
        "CanSeek": ("b", state.is_active),
        "CanControl": ("b", True),
        **dict.fromkeys(("Rate", "MinimumRate", "MaximumRate"), ("d", 1.0)),
    }


def _build_metadata(state: PlayerState, cover_urls: dict[str, str]) -> Variants:
    metadata: Variants = {"mpris:trackid": ("o", _get_object_path(state.current))}
    if state.current and (track := state.current.track):
        tags = track.tags
        metadata |= {
            "xesam:url": ("s", track.uri),
            "xesam:title": ("s", tags.title),
            "xesam:album": ("s", tags.album),
            "xesam:artist": ("as", tags.artist.split(TAG_VALUE_SEPARATOR) if tags.artist else []),
        }
        if state.duration:
            metadata["mpris:length"] = ("x", round(state.duration / SECONDS_PER_MICROSECOND))
        if cover_url := cover_urls.get(track.uri):
            metadata["mpris:artUrl"] = ("s", cover_url)
    return metadata
