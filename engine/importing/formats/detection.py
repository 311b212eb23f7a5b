"""Detection of a file's format from its content. To add a format, add its reader to `FORMATS`."""

import re
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from msgspec.structs import replace

from engine.errors import BadInputError
from engine.importing.formats import (
    apple_music,
    itunes,
    lastfm,
    listenbrainz,
    play_table,
    rhythmbox,
    rockbox,
    segue,
    spotify,
    strawberry,
    youtube,
)
from engine.importing.formats.input_files import PLAYLIST_SUFFIXES, InputFile
from engine.importing.formats.records import ExportTime, Record
from engine.parsing.song_tables import SongTable
from engine.playlists import formats as playlist_formats
from engine.playlists.playlist import Playlist

type Detector = Callable[[InputFile], bool]


class ImportFormat(NamedTuple):
    name: str
    matches_file: Detector
    read_records: Callable[[InputFile], Iterable[Record]]


def _match_json_keys(*keys: str) -> Detector:
    patterns = [re.compile(rf'"{key}"\s*:') for key in keys]
    return lambda file: (
        file.head.startswith(("[", "{")) and all(pattern.search(file.head) for pattern in patterns)
    )


def _match_prefix(pattern: str) -> Detector:
    return lambda file: bool(re.match(pattern, file.head[:2000], re.IGNORECASE))


def _match_xml_root(root_tag: str, required_text: str = "") -> Detector:
    has_root = _match_prefix(rf"(?:<[?!][^>]*>[\s\]>]*)*<{root_tag}[\s>/]")
    return lambda file: has_root(file) and required_text in file.head


def _is_youtube_history(file: InputFile) -> bool:
    return file.head.startswith("[") and bool(re.search(r'"header"\s*:\s*"YouTube', file.head))


def _is_playlist(file: InputFile) -> bool:
    has_playlist_suffix = file.path.suffix.lower() in PLAYLIST_SUFFIXES
    return has_playlist_suffix or playlist_formats.detect_format(file.head) is not None


def _read_playlists(file: InputFile) -> Iterable[Record]:
    data = file.read_bytes(playlist_formats.MAX_FILE_BYTES)
    playlists = playlist_formats.parse_playlists(data, file.path)
    if "#" in (playlists[0].source or ""):
        yield ExportTime(spotify.find_playlist_time(file))
    else:
        yield ExportTime(time.time())  # A playlist file has one version: its current content.
    for playlist in playlists:
        uri, is_spotify, name = (playlist.source or "").partition("#")
        # Only a `file:` source is read again when it changes. Spotify's exports never change.
        source = f"spotify:{name}" if is_spotify else f"zip:{uri}" if file.is_zip_member else uri
        yield replace(playlist, source=source)


def _is_table(file: InputFile) -> bool:
    suffix = file.path.suffix.lower()
    # Spreadsheets and Apple Music save tab-separated tables as ".txt".
    if suffix in (".csv", ".tsv") or (suffix == ".txt" and "\t" in file.head):
        return True
    return not file.head.startswith(("[", "{", "<")) and play_table.has_play_times(file)


def _read_table(file: InputFile) -> Iterable[Record]:
    SongTable(file.decoded_head).find_play_columns()  # raises an error that names the columns
    playlists = list(_read_playlists(file))
    if not any(isinstance(record, Playlist) and record.entries for record in playlists):
        raise BadInputError("the table has a header but no songs")
    return playlists


# The last fallback for any table: only parsing shows whether the table is a playlist.
TABLE_FORMAT = ImportFormat("playlist", _is_table, _read_table)
FORMATS = (
    ImportFormat(
        "Spotify extended history",
        _match_json_keys("ts", "ms_played"),
        spotify.read_extended_history,
    ),
    ImportFormat(
        "Spotify history", _match_json_keys("endTime", "msPlayed"), spotify.read_basic_history
    ),
    ImportFormat(
        "ListenBrainz", _match_json_keys("listened_at", "track_metadata"), listenbrainz.read_history
    ),
    ImportFormat("Segue log", _match_json_keys("started_at", "artist", "title"), segue.read_json),
    ImportFormat("Last.fm", lastfm.is_scrobble_json, lastfm.read_history),
    ImportFormat("YouTube Music", _is_youtube_history, youtube.read_history),
    ImportFormat("Rockbox log", _match_prefix("#AUDIOSCROBBLER"), rockbox.read_scrobbler_log),
    ImportFormat("Rockbox log", rockbox.is_playback_log, rockbox.read_playback_log),
    ImportFormat("iTunes library", _match_xml_root("plist", "Tracks"), itunes.read_library),
    ImportFormat("Rhythmbox library", _match_xml_root("rhythmdb"), rhythmbox.read_library),
    ImportFormat(
        "Rhythmbox playlists", _match_xml_root("rhythmdb-playlists"), rhythmbox.read_playlists
    ),
    ImportFormat(
        "Strawberry or Clementine", strawberry.is_player_database, strawberry.read_library
    ),
    ImportFormat("playlist", _is_playlist, _read_playlists),
    ImportFormat("Segue log", segue.is_history_table, segue.read_csv),
    ImportFormat("Apple Music", apple_music.is_play_activity, apple_music.read_history),
    ImportFormat("Last.fm", play_table.is_lastfm_export, play_table.read_history),
    ImportFormat("table of plays", play_table.is_readable, play_table.read_history),
    TABLE_FORMAT,
)


def detect_format(file: InputFile) -> ImportFormat | None:
    """Return the first of `FORMATS` that matches `file`."""
    return next((candidate for candidate in FORMATS if candidate.matches_file(file)), None)


def describe_unknown_format(file: InputFile) -> str:
    """Return the error message for a file that matches no format."""
    if not file.head.strip("[]{} \t\r\n"):
        return "the file is empty" if file.size_bytes < 1000 else "not a text file"
    if "<!ENTITY" in file.head:
        return "the XML declares entities, which Segue does not expand"
    if file.head.startswith("<") and "mdl-" in file.head:  # the CSS classes of Takeout's pages
        return "an HTML history; in Google Takeout, select JSON as the format of the history"
    if file.head.startswith("SQLite format 3"):
        return "not a Strawberry or Clementine database; for a backup, use `segue restore`"
    return "not a listening history, player library or playlist in a supported format"
