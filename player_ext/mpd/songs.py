"""Interprets the songs in MPD's and Mopidy's responses.

A song's *path* identifies it in the store. It is relative to the server's music directory, or
absolute for a file outside it, or a service's URI. A part of a file ends in `#t=START,END`.
"""

import re
from urllib.parse import unquote

from engine.engine import Engine
from engine.library.track import Tags
from engine.parsing.uris import TimeRange, add_time_range
from player_ext.mpd.connection import MpdResponse

MOPIDY_LOCAL_PREFIX = "local:track:"
# MPD lists a cue sheet as a directory, with one such virtual song for each track.
VIRTUAL_TRACK_PATTERN = re.compile(r"(?P<sheet>.*)/track(?P<number>\d{4})$")
SERVICE_URI_PATTERN = re.compile(r"[a-z][a-z0-9+.-]+:[a-z]+:[^ ]+$")  # such as "spotify:track:1"
_FILE_PREFIX = "file://"


def parse_location(location: str) -> str:
    """Return the path of `location`, which is the `file` field of a song."""
    if location.startswith((_FILE_PREFIX, MOPIDY_LOCAL_PREFIX)):
        return unquote(location.removeprefix(_FILE_PREFIX).removeprefix(MOPIDY_LOCAL_PREFIX))
    return location


def parse_song_path(song: MpdResponse) -> str:
    path = parse_location(song["file"])
    if "range" not in song or VIRTUAL_TRACK_PATTERN.match(path):
        return path
    start, _, end = song["range"].partition("-")
    return add_time_range(path, TimeRange(float(start), float(end) if end else None))


def parse_duration(response: MpdResponse) -> float | None:
    """Return the duration in a song or a status. Mopidy has only `time`, in whole seconds."""
    return float(response.get("duration") or response.get("time", "0").rpartition(":")[2]) or None


def parse_song_tags(engine: Engine, song: MpdResponse) -> Tags:
    if "range" in song and "title" not in song and "track" in song:
        song = song | {"title": f"Track {song['track']}"}  # The file's name fits all of its parts.
    return engine.parse_tags(song, parse_location(song["file"]), parse_duration(song))


def is_stream(song: MpdResponse) -> bool:
    path = parse_location(song["file"])
    return "://" in path or bool(SERVICE_URI_PATTERN.match(path) and not parse_duration(song))
