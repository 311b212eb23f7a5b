"""The base keys of a track's song, artist and album, which depend only on its own tags and URI.

`engine.library.resolution` separates the tracks that share a base key but differ in other evidence.
"""

from functools import lru_cache
from typing import NamedTuple

from engine.library.name_keys import (
    DISC_DIRECTORY_PATTERN,
    VARIOUS_ARTISTS_KEYS,
    compute_album_key,
    compute_artist_key,
    compute_possible_artist_keys,
    compute_release_key,
    compute_title_key,
    is_common_album,
    is_generic_title,
    is_live_album,
    strip_version,
)
from engine.library.track import TAG_VALUE_SEPARATOR, Tags
from engine.parsing.normalization import normalize_text, strip_punctuation
from engine.parsing.uris import (
    display_path,
    list_path_variants,
    split_time_range,
    unquote_bytes,
    unquote_text,
)


class TrackKeys(NamedTuple):
    """An empty key means unknown."""

    song: str
    version: str
    artist: str
    album: tuple[str, ...]  # tracks that share any of these keys are on the same album
    album_artist: str
    genre: str
    directory: str


def compute_song_key(artist: str, title: str, album: str = "") -> str:
    """Return the tab-separated keys of the title, the artist and, for a generic title, the album.

    The title comes first, so that one index range contains every song with that title.
    """
    title_key = compute_title_key(title, album)
    song_key = f"{title_key}\t{compute_artist_key(artist)}"
    return f"{song_key}\t{compute_release_key(album)}" if is_generic_title(title_key) else song_key


def compute_version_key(song_key: str, artist: str, title: str, album: str) -> str:
    """Return the song key of the original that `title` is a remix, an edit or a live take of."""
    if song_key.count("\t") > 1:
        return song_key  # The names alone do not identify the song.
    title_key, _, artist_key = song_key.partition("\t")
    original_title = strip_version(title)
    if len(original_title) != len(title) or is_live_album(album):
        title_key = compute_title_key(original_title)
        if not title_key or is_generic_title(title_key):
            return song_key
    # A remix is often credited to the original artist and the remixer.
    return f"{title_key}\t{(compute_possible_artist_keys(artist) or (artist_key,))[0]}"


def compute_track_keys(uri: str, tags: Tags) -> TrackKeys:
    directory_uri = uri.rpartition("/")[0] if uri.startswith(("file:", "mpd:")) else ""
    artist_key, album_keys, album_artist_key, genre_key = _compute_shared_keys(
        tags.artist, tags.album, tags.album_artist, tags.genre, directory_uri
    )
    song_key = compute_song_key(tags.artist, tags.title, tags.album)
    has_generic_title = song_key.count("\t") == 2
    if not artist_key or song_key.startswith("\t") or (has_generic_title and not tags.album):
        song_key += f"\t{uri}"  # The tags do not identify the song.
    elif has_generic_title:
        song_key += f"\t{tags.disc or 1}.{tags.number}"  # An album may have several Allegros.
    version_key = compute_version_key(song_key, tags.artist, tags.title, tags.album)
    return TrackKeys(
        song_key, version_key, artist_key, album_keys, album_artist_key, genre_key, directory_uri
    )


@lru_cache(maxsize=16384)
def compute_album_directory(directory_uri: str) -> str:
    """Return a key that the directories of all discs of an album share."""
    parent, name = _split_album_directory(directory_uri)
    return directory_uri and f"{parent}/{compute_album_key(name)}"


def split_normalized_path(path: str | bytes) -> list[str]:
    """Return the normalized components of `path`. Transcoding changes the extension, so omit it."""
    *directories, name = normalize_text(display_path(path)).split("/")
    parts = [part for part in directories if part.strip(".")]
    parts.append(name.rpartition(".")[0] or name)
    return parts


def compute_file_key(location: str) -> str | None:
    """Return the normalized file name of `location` without its extension, if it names a file."""
    if location.startswith(("file:", "mpd:")):
        quoted_name = split_time_range(location)[0].rpartition("/")[2]
        return split_normalized_path(unquote_bytes(quoted_name))[-1]
    paths = list_path_variants(location)
    return split_normalized_path(paths[-1])[-1] if paths and "." in location else None


@lru_cache(maxsize=1024)
def _split_album_directory(directory_uri: str) -> tuple[str, str]:
    """Return the parent and name of the album's directory, which is above a disc's directory."""
    parent, _, name = unquote_text(directory_uri).replace("\0", "").rpartition("/")
    if DISC_DIRECTORY_PATTERN.match(name):
        parent, _, name = parent.rpartition("/")
    return parent, name


@lru_cache(maxsize=1024)
def _compute_shared_keys(
    artist: str, album: str, album_artist: str, genre: str, directory_uri: str
) -> tuple[str, tuple[str, ...], str, str]:
    """Return the artist, album, album artist and genre keys, which an album's tracks repeat."""
    artist_key = compute_artist_key(artist)
    album_artist_key = compute_artist_key(album_artist)
    album_keys: tuple[str, ...] = ()
    if album:
        name_key = compute_album_key(album)
        album_keys = _qualify_album_key(name_key, artist_key, album_artist_key, directory_uri)
    genre_key = normalize_text(genre.partition(TAG_VALUE_SEPARATOR)[0])
    return artist_key, album_keys, album_artist_key, genre_key


def _qualify_album_key(
    name_key: str, artist_key: str, album_artist_key: str, directory_uri: str
) -> tuple[str, ...]:
    """Combine `name_key` with the album artist or the directory, or else with the track artist."""
    directory_name = _split_album_directory(directory_uri)[1]
    directory_key = compute_album_directory(directory_uri)
    if not is_common_album(name_key):
        owner_key = "various" if album_artist_key in VARIOUS_ARTISTS_KEYS else album_artist_key
        qualifiers = [owner_key, directory_key] if owner_key else [directory_key, artist_key]
    elif album_artist_key and album_artist_key not in VARIOUS_ARTISTS_KEYS:
        qualifiers = [album_artist_key]
    elif album_artist_key or name_key in strip_punctuation(normalize_text(directory_name)):
        qualifiers = [directory_key]
    else:
        qualifiers = [artist_key]  # One directory may contain several artists' "Greatest Hits".
    keys = tuple(f"{qualifier}\t{name_key}" for qualifier in qualifiers if qualifier)
    return keys or (f"{directory_key}\t{name_key}",)
