"""Keeps the stored tracks of a file in step with its cue sheet."""

from collections import defaultdict
from collections.abc import Mapping

from engine.library.name_keys import compute_title_key, is_generic_title
from engine.parsing.uris import TimeRange, add_time_range, split_time_range
from engine.playlists.repository import PlaylistRepository
from engine.scanning.content_hash import compute_range_hash
from engine.scanning.messages import FileMetadata
from engine.scanning.repository import ScanRepository, TrackFile
from engine.store.database import Store


def expand_cue_tracks(files: Mapping[str, FileMetadata]) -> dict[str, FileMetadata]:
    """Return `files`, which is keyed by URI, with each divided file replaced by its tracks."""
    tracks = {}
    for uri, file in files.items():
        if not file.parts:
            tracks[uri] = file
        for time_range, tags in file.parts:
            content_hash = compute_range_hash(file.content_hash, time_range)
            tracks[add_time_range(uri, time_range)] = FileMetadata(tags, content_hash)
    return tracks


def reassign_ranges(store: Store, files: Mapping[str, FileMetadata]) -> list[int]:
    """Give each stored track whose range was edited its new URI. Call it before saving `files`.

    Returns the ids of the tracks whose ranges no longer exist.
    """
    repository = ScanRepository(store)
    stored_by_file = defaultdict(list)
    for track in repository.find_range_tracks(files):
        stored_by_file[split_time_range(track.uri)[0]].append(track)
    obsolete_ids = []
    for uri, stored_tracks in stored_by_file.items():
        file = files[uri]
        new_tracks = expand_cue_tracks({uri: file}) if file.parts else {}
        obsolete = [track for track in stored_tracks if new_tracks.pop(track.uri, None) is None]
        # A title is better evidence than a position: inserting a track shortens its predecessor.
        for is_match in (_has_same_title, _has_same_audio):
            for track in obsolete.copy():
                candidates = {
                    new_uri: _compute_overlap(track, new_uri, new_track)
                    for new_uri, new_track in new_tracks.items()
                    if is_match(track, new_uri, new_track, file.content_hash)
                }
                if candidates:
                    new_uri = max(candidates, key=candidates.__getitem__)
                    repository.set_range(track.id, new_uri, new_tracks.pop(new_uri).content_hash)
                    obsolete.remove(track)
        obsolete_ids += [track.id for track in obsolete]
    return obsolete_ids


def replace_whole_files(store: Store, files: Mapping[str, FileMetadata]) -> None:
    """Hide the track that each newly divided file had. Call it after saving `files`.

    That track keeps its plays, and returns if the sheet is deleted.
    """
    divided_uris = [uri for uri, file in files.items() if file.parts]
    if not divided_uris:
        return
    repository = ScanRepository(store)
    for uri, track_id in repository.hide_whole_files(divided_uris).items():
        part_ids = {track.uri: track.id for track in repository.find_range_tracks([uri])}
        ordered_ids = [part_ids[each] for each in expand_cue_tracks({uri: files[uri]})]
        PlaylistRepository(store).expand_track(track_id, ordered_ids)


def _has_same_title(track: TrackFile, uri: str, new_track: FileMetadata, file_hash: int) -> bool:
    """A title such as "Track 02" only repeats the position, which an edit may have changed."""
    title_key = compute_title_key(track.title)
    return title_key == compute_title_key(new_track.tags.title) and not is_generic_title(title_key)


def _has_same_audio(track: TrackFile, uri: str, new_track: FileMetadata, file_hash: int) -> bool:
    is_same_file = track.content_hash == compute_range_hash(file_hash, _get_range(track.uri))
    return is_same_file and _compute_overlap(track, uri, new_track) > 0.5


def _compute_overlap(track: TrackFile, uri: str, new_track: FileMetadata) -> float:
    """Return the fraction of the longer of the two ranges that the other covers."""
    starts = (_get_range(track.uri).start, _get_range(uri).start)
    durations = (track.duration or 0, new_track.tags.duration or 0)
    end = min(starts[0] + durations[0], starts[1] + durations[1])
    return (end - max(starts)) / (max(durations) or 1)


def _get_range(uri: str) -> TimeRange:
    return split_time_range(uri)[1] or TimeRange(0)
