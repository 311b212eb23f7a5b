"""Keeps a track's id, and so its history, when its file is moved, retagged or replaced.

When a whole directory moves, this also updates playlist sources and exclusions that refer to it.
"""

import os
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from engine.library.identity import compute_song_key
from engine.library.name_keys import compute_title_key
from engine.parsing.uris import path_to_uri, uri_to_path
from engine.playlists.repository import PlaylistRepository
from engine.scanning.file_walker import is_inside
from engine.scanning.messages import FileMetadata
from engine.scanning.repository import ScanRepository, TrackCopy, TrackFile
from engine.settings import Settings
from engine.store.database import Store

DURATION_TOLERANCE_SECONDS = 2
# Several files may have the same content hash. These keys, strictest first, decide among them.
_TIEBREAK_KEYS: tuple[Callable[[TrackFile], Hashable], ...] = (
    lambda track: (track.artist, track.title, track.album),
    lambda track: compute_song_key(track.artist, track.title),
    lambda track: track.uri.rpartition("/")[2],
    lambda track: None,
)


class FileMoves(NamedTuple):
    added_uris: list[str]  # files that belong to no stored track
    moved_uris: dict[str, str]  # the new URI, by old URI
    displaced_ids: list[int]  # tracks whose URI now contains another song


def upgrade_legacy_hashes(repository: ScanRepository, files: Iterable[FileMetadata]) -> None:
    """Replace each stored hash that is a legacy hash of one of `files` with its current hash."""
    new_hashes = {
        legacy_hash: file.content_hash
        for file in files
        for legacy_hash in file.legacy_hashes
        if legacy_hash != file.content_hash
    }
    repository.replace_content_hashes(new_hashes)


def apply_file_moves(repository: ScanRepository, files: Mapping[str, FileMetadata]) -> FileMoves:
    """Assign each URI in `files` to the stored track whose audio it now contains.

    Call this in the transaction that saves `files`, before saving them. The caller must set the
    revision of the changed tracks.
    """
    stored = repository.get_tracks_by_uri(files)
    displaced_ids = [
        stored.pop(uri).id
        for uri in list(stored)
        if _is_different_song(repository, stored[uri], files[uri])
    ]
    repository.release_uris(displaced_ids)
    unmatched = {uri: file for uri, file in files.items() if uri not in stored}
    content_hashes = (file.content_hash for file in unmatched.values())
    missing_tracks = [
        track
        for track in repository.find_unavailable_tracks(content_hashes)
        if track.uri not in stored
    ]
    moved_uris: dict[str, str] = {}
    uris_by_id: dict[int, str] = {}
    for get_key in _TIEBREAK_KEYS:
        if not missing_tracks:
            break
        candidates = defaultdict(list)
        for track in missing_tracks:
            candidates[track.content_hash, get_key(track)].append(track)
        for uri, file in list(unmatched.items()):
            tags = file.tags
            found = TrackFile(0, uri, file.content_hash, tags.artist, tags.title, tags.album, None)
            if matches := candidates.get((found.content_hash, get_key(found))):
                track = matches.pop()
                uris_by_id[track.id] = uri
                moved_uris[track.uri] = uri
                del unmatched[uri]
        missing_tracks = [track for tracks in candidates.values() for track in tracks]
    repository.set_uris(uris_by_id)
    return FileMoves(list(unmatched), moved_uris, displaced_ids)


def find_replacements(missing: list[TrackCopy], available: list[TrackCopy]) -> dict[int, int]:
    """Return the id of the `available` track that replaces each `missing` one, if any.

    That is the only later copy of the file, or else the same song with the same audio or on the
    same album, or else a later rip of the album that numbers the song differently.
    """
    get_found_in = attrgetter("found_in")
    copies = defaultdict(list)
    ids_by_song_and_hash: dict[tuple[int, int | None], int] = {}
    for track in sorted(available, key=get_found_in):
        copies[track.content_hash].append(track)
        ids_by_song_and_hash.setdefault((track.song_id, track.content_hash), track.id)
    rips_by_song = defaultdict(list)
    rips_by_name = defaultdict(list)
    for track in sorted(filter(_get_duration, available), key=_get_duration):
        rips_by_song[track.song_id, track.album].append(track)
        rips_by_name[track.base_song_id, track.album].append(track)
    replacements = {}
    for track in missing:
        same_audio = copies[track.content_hash]
        if len(same_audio) - bisect_right(same_audio, track.found_in, key=get_found_in) == 1:
            replacements[track.id] = same_audio[-1].id
        elif track_id := ids_by_song_and_hash.get((track.song_id, track.content_hash)):
            replacements[track.id] = track_id
        elif rip := _find_nearest_rip(track, rips_by_song[track.song_id, track.album]):
            replacements[track.id] = rip.id
        else:
            rip = _find_nearest_rip(track, rips_by_name[track.base_song_id, track.album])
            if rip and rip.found_in > track.found_in:
                replacements[track.id] = rip.id
    return replacements


def apply_directory_moves(
    store: Store, moved_uris: Mapping[str, str], unchanged_paths: Collection[bytes]
) -> None:
    """Infer directory moves from `moved_uris`, and apply them to playlists and exclusions."""
    from engine.recommend.settings import ExclusionSettings

    prefix_counts = Counter(_get_changed_prefixes(*move) for move in moved_uris.items())
    prefix_pairs = [pair for pair, _ in prefix_counts.most_common()]

    def find_new_path(uri: str) -> Path | None:
        if _get_existing_path(uri):
            return None
        candidates = (
            new_prefix + uri[len(old_prefix) :]
            for old_prefix, new_prefix in prefix_pairs
            if f"{uri}/".startswith(f"{old_prefix}/")
        )
        return next(filter(None, map(_get_existing_path, candidates)), None)

    playlists = PlaylistRepository(store)
    settings = Settings(store)
    with store.write_transaction():
        for source in playlists.list_file_sources():
            if path := find_new_path(source):
                playlists.change_source(source, path_to_uri(path))
        excluded = settings.get_section(ExclusionSettings).folders
        new_paths = (find_new_path(path_to_uri(each)) for each in excluded if os.path.isabs(each))
        # A directory that already had other files received a merge; it was not renamed.
        renamed = [
            str(path) for path in new_paths if path and not _contains_any(path, unchanged_paths)
        ]
        if renamed:
            # The old path stays excluded, since it may be on a drive that is remounted later.
            directories = tuple(dict.fromkeys((*excluded, *renamed)))
            settings.update_section(ExclusionSettings, folders=directories)


def _get_duration(track: TrackCopy) -> float:
    return track.duration or 0


def _find_nearest_rip(track: TrackCopy, rips: list[TrackCopy]) -> TrackCopy | None:
    """Return the one of `rips`, which are sorted by duration, that is as long as `track`."""
    if not (duration := track.duration):
        return None
    index = bisect_left(rips, duration, key=_get_duration)
    differences = {
        abs(_get_duration(rip) - duration): rip for rip in rips[max(index - 1, 0) : index + 1]
    }
    smallest = min(differences, default=DURATION_TOLERANCE_SECONDS)
    return differences[smallest] if smallest < DURATION_TOLERANCE_SECONDS else None


def _is_different_song(repository: ScanRepository, track: TrackFile, file: FileMetadata) -> bool:
    """Return whether `file`, at the URI of `track`, has other audio and is not a new rip of it."""
    if track.content_hash in (None, file.content_hash):
        return False
    # Untagged files get their tags from the path, so only the hash shows that they were renumbered.
    if repository.has_content_hash(file.content_hash):
        return True
    tags = file.tags
    return compute_title_key(track.title) != compute_title_key(tags.title) or (
        compute_song_key(track.artist, track.title) != compute_song_key(tags.artist, tags.title)
        and abs((track.duration or 0) - (tags.duration or 0)) > DURATION_TOLERANCE_SECONDS
    )


def _get_changed_prefixes(old_uri: str, new_uri: str) -> tuple[str, str]:
    """Return the directories of the two URIs without their common trailing components."""
    old_parts = old_uri.split("/")[:-1]
    new_parts = new_uri.split("/")[:-1]
    while old_parts and new_parts and old_parts[-1] == new_parts[-1]:
        del old_parts[-1], new_parts[-1]
    return "/".join(old_parts), "/".join(new_parts)


def _get_existing_path(uri: str) -> Path | None:
    path = uri_to_path(uri)
    return path if path and os.path.exists(path) else None


def _contains_any(directory: Path, paths: Collection[bytes]) -> bool:
    encoded_directory = os.fsencode(directory)
    return any(is_inside(path, encoded_directory) for path in paths)
