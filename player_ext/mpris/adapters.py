"""Player-specific queue operations. MPRIS defines `AddTrack`, but only VLC implements it."""

import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from engine.parsing.uris import path_to_uri
from player_ext.mpris import mpv
from player_ext.mpris.bus import OBJECT_PATH, PLAYER_INTERFACE, ROOT_INTERFACE, BusConnection
from player_ext.mpris.status import MprisStatus
from player_ext.remote import CommandRejectedError

COMMAND_TIMEOUT_SECONDS = 10
_TRACK_LIST_INTERFACE = f"{ROOT_INTERFACE}.TrackList"

type FileOperation = Callable[[BusConnection, MprisStatus, Path], object]
type PlayerQuery[Result] = Callable[[BusConnection, MprisStatus], Result]


@dataclass(frozen=True)
class PlayerAdapter:
    name: str
    enqueue_file: FileOperation
    play_file: FileOperation
    # Whether a track is queued after the current one. None if the player does not expose that.
    has_next_track: PlayerQuery[bool | None]
    # Why Segue cannot enqueue in this player instance, or "" if it can.
    get_unsupported_reason: PlayerQuery[str]
    # If `enqueue_file` can succeed without making `has_next_track` true, the cause of that.
    misplaced_track_reason: str = ""


def _run_program(*command: str) -> bytes:
    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=COMMAND_TIMEOUT_SECONDS,
            check=True,
        ).stdout
    # The text of a `SubprocessError` contains the track's path, which must stay out of logs.
    except subprocess.CalledProcessError as error:
        message = f"`{command[0]}` failed with exit status {error.returncode}."
        raise CommandRejectedError(message) from error
    except subprocess.TimeoutExpired as error:
        message = f"`{command[0]}` did not finish within {COMMAND_TIMEOUT_SECONDS} s."
        raise CommandRejectedError(message) from error
    except OSError as error:
        raise CommandRejectedError(f"Could not run `{command[0]}`: {error.strerror}.") from error


def _create_program_operation(*templates: str) -> FileOperation:
    """Return an operation that runs `templates` as a command, with "{}" replaced by the path.

    No shell is involved, and the path is absolute, so it cannot be parsed as an option.
    """
    return lambda bus, status, path: _run_program(*(item.format(path) for item in templates))


def _create_program_check(program: str) -> PlayerQuery[str]:
    return lambda bus, status: "" if shutil.which(program) else f"`{program}` is not on the PATH"


def _open_uri(bus: BusConnection, status: MprisStatus, path: Path) -> None:
    bus.call_method(status.bus_name, f"{PLAYER_INTERFACE}.OpenUri", "s", path_to_uri(path))


def _enqueue_in_vlc(bus: BusConnection, status: MprisStatus, path: Path) -> None:
    method = f"{_TRACK_LIST_INTERFACE}.AddTrack"
    after_track = f"{OBJECT_PATH}/TrackList/Append"
    bus.call_method(status.bus_name, method, "sob", path_to_uri(path), after_track, False)


def _has_next_in_vlc(bus: BusConnection, status: MprisStatus) -> bool:
    track_ids = bus.get_properties(status.bus_name, _TRACK_LIST_INTERFACE).get("Tracks", [])
    return status.track_id in track_ids[:-1]


def _enqueue_in_mpv(bus: BusConnection, status: MprisStatus, path: Path) -> None:
    mpv.send_command(bus.get_process_id(status.bus_name), "loadfile", str(path), "append")


def _play_in_mpv(bus: BusConnection, status: MprisStatus, path: Path) -> None:
    _enqueue_in_mpv(bus, status, path)
    process_id = bus.get_process_id(status.bus_name)
    last_index = mpv.send_command(process_id, "get_property", "playlist-count") - 1
    next_index = mpv.send_command(process_id, "get_property", "playlist-pos") + 1
    mpv.send_command(process_id, "playlist-move", last_index, next_index)
    mpv.send_command(process_id, "set_property", "playlist-pos", next_index)
    mpv.send_command(process_id, "set_property", "pause", False)


def _has_next_in_mpv(bus: BusConnection, status: MprisStatus) -> bool:
    process_id = bus.get_process_id(status.bus_name)
    current_index = mpv.send_command(process_id, "get_property", "playlist-pos")
    track_count = mpv.send_command(process_id, "get_property", "playlist-count")
    return bool(current_index < track_count - 1)


def _check_mpv_socket(bus: BusConnection, status: MprisStatus) -> str:
    socket_path = mpv.find_socket_path(bus.get_process_id(status.bus_name))
    return "" if socket_path else "it was started without input-ipc-server"


def _has_next_in_audacious(bus: BusConnection, status: MprisStatus) -> bool:
    bus_name = "org.atheme.audacious"  # also the name of its interface
    current_index, track_count, shuffle = (
        bus.call_method(bus_name, f"{bus_name}.{member}", object_path="/org/atheme/audacious")
        for member in ("Position", "Length", "Shuffle")
    )
    return bool(shuffle or current_index < track_count - 1)


# By app id: see `discovery.parse_app_id`.
ADAPTERS = {
    "vlc": PlayerAdapter("VLC", _enqueue_in_vlc, _open_uri, _has_next_in_vlc, lambda bus, _: ""),
    "mpv": PlayerAdapter("mpv", _enqueue_in_mpv, _play_in_mpv, _has_next_in_mpv, _check_mpv_socket),
    "audacious": PlayerAdapter(
        "Audacious",
        _create_program_operation("audacious", "--enqueue", "{}"),
        _create_program_operation("audacious", "--enqueue-to-temp", "{}"),
        _has_next_in_audacious,
        _create_program_check("audacious"),
    ),
    "strawberry": PlayerAdapter(
        "Strawberry",
        _create_program_operation("strawberry", "--append", "{}"),
        _open_uri,
        lambda bus, status: status.can_go_next,
        _create_program_check("strawberry"),
        # `--append` adds to the visible playlist, and `CanGoNext` describes the one that plays.
        "Strawberry added it to the playlist that it shows. Show the playlist that is playing",
    ),
    "quodlibet": PlayerAdapter(
        "Quod Libet",
        _create_program_operation("quodlibet", "--enqueue={}"),
        _create_program_operation("quodlibet", "--play-file={}"),
        lambda bus, status: bool(_run_program("quodlibet", "--print-queue").strip()),
        _create_program_check("quodlibet"),
    ),
    "rhythmbox": PlayerAdapter(
        "Rhythmbox",
        _create_program_operation("rhythmbox-client", "--no-start", "--enqueue", "{}"),
        _create_program_operation("rhythmbox-client", "--no-start", "--play-uri={}"),
        lambda bus, status: None,
        _create_program_check("rhythmbox-client"),
    ),
}


def find_adapter(app_id: str) -> PlayerAdapter | None:
    """An id may have a suffix that the user chose, such as mpv's `audio-client-name`."""
    return ADAPTERS.get(app_id.partition(".")[0])
