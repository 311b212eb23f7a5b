"""Resolution of each song of an import to a library track, or else to a placeholder."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from engine.history.play import EndReason
from engine.importing.batch import ImportBatch
from engine.importing.deduplication import PLAY_RECORD_DTYPE, PlayRecords, find_pairs_by_name
from engine.importing.repository import ImportRepository
from engine.library.matching.matcher import TrackMatcher
from engine.library.repository import TrackRepository
from engine.library.track_reference import TrackReference
from engine.progress import ProgressCallback
from engine.store.database import Store

_MATCH_BATCH_SIZE = 10_000


class TrackResolver:
    """Matches the songs of `batch` on construction, and creates placeholders for the rest."""

    def __init__(self, store: Store, batch: ImportBatch, progress: ProgressCallback) -> None:
        self._batch = batch
        self._repository = ImportRepository(store)
        songs = list(map(_clean_reference, batch.song_indices))
        matches: dict[TrackReference, int] = {}
        for offset in range(0, len(songs), _MATCH_BATCH_SIZE):
            progress("Matching songs", offset, len(songs))
            chunk = songs[offset : offset + _MATCH_BATCH_SIZE]
            matches.update(TrackMatcher(store).find_track_ids(chunk))
        if batch.counts_by_file:
            counted_songs = (counts.song for counts in chain.from_iterable(batch.counts_by_file))
            counted_tracks = self._repository.find_counted_tracks(counted_songs)
            matches |= {
                songs[batch.song_indices[song]]: track_id
                for song, track_id in counted_tracks.items()
            }
        plays = np.concatenate([np.empty(0, PLAY_RECORD_DTYPE), *batch.plays_by_file])
        retagged = self._find_retagged_tracks(plays, [matches.get(song, 0) for song in songs])
        matches |= {songs[index]: track_id for index, track_id in retagged.items()}
        self.library_track_ids = set(matches.values())

        self._is_matched = np.array([song in matches for song in songs], bool)
        is_podcast = self._is_podcast(plays)
        self.podcast_count = int(is_podcast.sum())
        # An episode gets no placeholder, unless another file has a song with the same names.
        podcast_indices = set(plays["track"][is_podcast].tolist())
        if podcast_indices:
            plays = plays[~is_podcast]
            podcast_indices -= set(plays["track"].tolist())
            podcast_indices -= {
                batch.song_indices[counts.song]
                for counts in chain.from_iterable(batch.counts_by_file)
            }

        durations = _estimate_durations(plays)
        self._play_counts = np.bincount(plays["track"], minlength=len(songs))
        self._unmatched = {
            index: song
            for index, song in enumerate(songs)
            if song not in matches and index not in podcast_indices
        }
        with_duration = {
            song: song if song.duration else replace(song, duration=durations.get(index))
            for index, song in self._unmatched.items()
        }
        placeholder_ids = TrackRepository(store).create_placeholders(with_duration.values())
        self._track_ids = [
            0
            if index in podcast_indices
            else matches.get(song) or placeholder_ids[with_duration[song]]
            for index, song in enumerate(songs)
        ]
        self._track_fields = self._repository.get_track_fields(self._track_ids)

    def get_track_id(self, song: TrackReference) -> int:
        return self._track_ids[self._batch.song_indices[song]]

    def resolve_plays(self, plays: PlayRecords) -> PlayRecords:
        """Return a copy of `plays` with track ids in `track`, and `song_id` and `duration` set.

        Podcast episodes are left out.
        """
        plays = plays[~self._is_podcast(plays)]
        plays[["track", "song_id", "duration"]] = self._track_fields[plays["track"]]
        return plays

    def list_unmatched_songs(self) -> list[str]:
        """Return the names of the songs that are not in the library, most played first."""
        indices = sorted(self._unmatched, key=self._play_counts.tolist().__getitem__, reverse=True)
        songs = (self._unmatched[index] for index in indices)
        return [song.display_name or song.display_text for song in songs]

    def _is_podcast(self, plays: PlayRecords) -> NDArray[np.bool_]:
        return np.asarray(plays["may_be_podcast"] & ~self._is_matched[plays["track"]], bool)

    def _find_retagged_tracks(self, plays: PlayRecords, track_ids: Sequence[int]) -> dict[int, int]:
        """Identify songs that were retagged since an earlier import, by their stored plays.

        `track_ids` has the matched track id of each song index, or 0 for an unmatched song.
        Return a library track id for each unmatched song index whose plays that track has.
        """
        unmatched = plays[np.array(track_ids, np.int64)[plays["track"]] == 0]
        if not len(unmatched):
            return {}
        stored = self._repository.get_nearby_records(unmatched, [*self._batch.source_indices])
        votes = self._vote_by_start_time(plays, unmatched, stored, track_ids)
        stored = stored[np.isin(stored["name_hash"], unmatched["name_hash"])]
        library_ids = self._repository.filter_library_tracks(np.unique(stored["track"]).tolist())
        if library_ids:
            stored = stored[np.isin(stored["track"], [*library_ids])]
            rows, columns = find_pairs_by_name(unmatched, stored)
            song_indices = unmatched["track"][rows].tolist()
            for index, track_id in zip(
                song_indices, stored["track"][columns].tolist(), strict=True
            ):
                votes[index][track_id] += 1
        return {index: counts.most_common(1)[0][0] for index, counts in votes.items() if counts}

    def _vote_by_start_time(
        self,
        plays: PlayRecords,
        unmatched: PlayRecords,
        stored: PlayRecords,
        track_ids: Sequence[int],
    ) -> dict[int, Counter[int]]:
        """Count, by song index, the library tracks of stored records with its source and times.

        This is the only evidence for a record without a `name_hash`, such as a recorded play.
        """
        stored = stored[(stored["source_index"] >= 0) & (stored["name_hash"] == 0)]
        stored = stored[np.isin(stored["started_at"], unmatched["started_at"])]
        library_ids = self._repository.filter_library_tracks(np.unique(stored["track"]).tolist())
        start_times = stored["started_at"][np.isin(stored["track"], [*library_ids])]

        # For each source and start time, the stored tracks that no song of this import matches.
        candidates: dict[tuple[int, float], set[int]] = defaultdict(set)
        for source_index, started_at, track_id in _select_by_start_time(stored, start_times):
            candidates[source_index, started_at].add(track_id)
        for source_index, started_at, song_index in _select_by_start_time(plays, start_times):
            candidates[source_index, started_at].discard(track_ids[song_index])
        votes: dict[int, Counter[int]] = defaultdict(Counter)
        for source_index, started_at, song_index in _select_by_start_time(unmatched, start_times):
            if len(candidates[source_index, started_at]) == 1:
                votes[song_index].update(candidates[source_index, started_at] & library_ids)
        return votes


def _select_by_start_time(
    records: PlayRecords, start_times: NDArray[np.float64]
) -> list[tuple[int, float, int]]:
    """Return `(source_index, started_at, track)` of the `records` that start at `start_times`."""
    selected = records[np.isin(records["started_at"], start_times)]
    columns = (selected[field].tolist() for field in ("source_index", "started_at", "track"))
    return [*zip(*columns, strict=True)]


def _clean_reference(song: TrackReference) -> TrackReference:
    """Remove the NUL padding that services keep in tags. SQLite would truncate text at a NUL."""
    texts = (song.artist, song.title, song.album, song.location)
    artist, title, album, location = (text.replace("\0", " ").strip() for text in texts)
    return TrackReference(artist, title, album, location, song.duration)


def _estimate_durations(plays: PlayRecords) -> dict[int, float]:
    """Return each song index's median `played` over finished plays, which is robust to seeking."""
    finished = plays[(plays["ended"] == EndReason.FINISHED) & (plays["played"] > 0)]
    played = finished["played"][np.lexsort((finished["played"], finished["track"]))]
    song_indices, play_counts = np.unique(finished["track"], return_counts=True)
    median_indices = play_counts.cumsum() - play_counts + play_counts // 2
    return dict(zip(song_indices.tolist(), played[median_indices].tolist(), strict=True))
