"""Lists every song that a server can play, in batches."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Set
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from engine.engine import Engine
from engine.library.track import Tags
from engine.parsing.uris import split_time_range
from player_ext.mpd.connection import MpdCommandError, MpdConnection, MpdResponse
from player_ext.mpd.songs import (
    VIRTUAL_TRACK_PATTERN,
    parse_song_path,
    parse_song_tags,
)

# Songs per request. MPD disconnects if a response exceeds its output buffer, 8 MB by default.
PAGE_SIZE = 2000
MOPIDY_TRACKS_DIRECTORY = "Local media/Tracks"
# Mopidy cannot page a listing, and sends nothing until it has looked up every track.
MOPIDY_LISTING_TIMEOUT_SECONDS = 900


class SongBatch(NamedTuple):
    tags_by_path: dict[str, Tags]
    # The path of each virtual cue track, to its key in `tags_by_path`.
    aliases: dict[str, str]


class ChangeFilter:
    """Finds the songs that are the same as in the previous listing, which need no saving."""

    def __init__(self, previous_hashes: Set[int], stored_paths: Set[str]) -> None:
        self.hashes: set[int] = set()  # of this listing, for the next one
        self.unchanged_paths: set[str] = set()
        self._previous_hashes = previous_hashes
        # A divided file is always saved, because its sheet may have changed.
        divided_paths = {split_time_range(path)[0] for path in stored_paths if "#t=" in path}
        self._stored_paths = stored_paths - divided_paths

    def check_changed(self, path: str, song: MpdResponse) -> bool:
        """Record `song`, and return whether it must be saved."""
        song_hash = hash(msgspec.msgpack.encode(song))
        self.hashes.add(song_hash)
        if song_hash in self._previous_hashes and path in self._stored_paths:
            self.unchanged_paths.add(path)
            return False
        return True


def list_mopidy_songs(engine: Engine, connection: MpdConnection) -> Iterator[SongBatch]:
    """List Mopidy-Local's library.

    The "Files" directory is left out: by default it is the whole home directory, and Mopidy would
    decode the start of every file in it.
    """
    if not any(scheme.startswith("local") for scheme in connection.send_command("urlhandlers")):
        return
    connection.set_timeout(MOPIDY_LISTING_TIMEOUT_SECONDS)
    entries = connection.send_command("lsinfo", MOPIDY_TRACKS_DIRECTORY)
    songs = (entry for entry in entries if "file" in entry)
    for batch in itertools.batched(songs, PAGE_SIZE, strict=False):
        yield SongBatch(
            {parse_song_path(song): parse_song_tags(engine, song) for song in batch}, {}
        )


def list_mpd_songs(
    engine: Engine, connection: MpdConnection, change_filter: ChangeFilter
) -> Iterator[SongBatch]:
    """List MPD's database, with each track of a cue sheet as a range of its audio file.

    Songs that `change_filter` finds unchanged are left out.
    """
    if tag_types := list(filter(engine.is_supported_tag, connection.send_command("tagtypes"))):
        connection.send_command_list([("tagtypes", "clear"), ("tagtypes", "enable", *tag_types)])
    listed_paths: set[str] = set()
    songs_by_sheet: dict[str, list[MpdResponse]] = defaultdict(list)
    for offset in itertools.count(0, PAGE_SIZE):
        window = (offset, offset + PAGE_SIZE)
        songs = connection.send_command("find", '(modified-since "0")', "window", window)
        tags_by_path = {}
        for song in songs:
            path = song["file"]
            if "playlist" in song:  # It has an embedded sheet.
                songs_by_sheet[path].append(song)
            elif path[-10:-4] == "/track" and (match := VIRTUAL_TRACK_PATTERN.match(path)):
                songs_by_sheet[match["sheet"]].append(song)
            else:
                listed_paths.add(path)
                if change_filter.check_changed(path, song):
                    tags_by_path[path] = parse_song_tags(engine, song)
        yield SongBatch(tags_by_path, {})
        if len(songs) < PAGE_SIZE:
            break
    batch = SongBatch({}, {})
    for sheet_path, songs in songs_by_sheet.items():
        _add_sheet(batch, engine, connection, sheet_path, songs, listed_paths)
        if len(batch.tags_by_path) >= PAGE_SIZE:
            yield batch
            batch = SongBatch({}, {})
    yield batch


def _add_sheet(
    batch: SongBatch,
    engine: Engine,
    connection: MpdConnection,
    sheet_path: str,
    songs: list[MpdResponse],
    listed_paths: set[str],
) -> None:
    """Add a sheet's tracks to `batch`. `songs` are its virtual songs, or the file embedding it."""
    try:
        # Unlike a virtual song, each of these names its audio file.
        parts: list[MpdResponse] = connection.send_command("listplaylistinfo", sheet_path)
    except MpdCommandError:  # The sheet was just deleted, or is a container such as an SACD image.
        parts = []
    ranges = [part for part in parts if "range" in part]
    divided_paths = {part["file"] for part in ranges if not part["range"].endswith("-")}
    whole_files = [
        song
        for path in divided_paths & listed_paths
        for song in connection.send_command("find", "file", path)
    ]
    for song in songs:
        if song["file"] == sheet_path:
            whole_files.append(song)
            for part in ranges:
                batch.tags_by_path[parse_song_path(part)] = parse_song_tags(engine, part)
            continue
        index = int(song["file"][-4:]) - 1
        is_resolved = 0 <= index < len(parts) and parts[index].get("range") == song.get("range")
        located_song = song | {"file": parts[index]["file"]} if is_resolved else song
        path = parse_song_path(located_song)
        batch.tags_by_path[path] = parse_song_tags(engine, located_song)
        if is_resolved:
            batch.aliases[song["file"]] = path
    for song in whole_files:
        is_divided = song["file"] in divided_paths
        batch.tags_by_path[song["file"]] = replace(
            parse_song_tags(engine, song), whole_album=is_divided
        )
