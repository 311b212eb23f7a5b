"""Copying a Subsonic server's songs, ratings, play counts and playlists into the engine."""

import hashlib
import random
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

import msgspec

from engine.engine import Engine
from engine.history.play import Play
from engine.library.track_reference import TrackReference
from engine.library.types import RemoteSong
from engine.playlists.playlist import LOCAL_USER, PlaylistEntry
from engine.progress import ProgressCallback, ignore_progress
from player_ext.subsonic.account import has_reliable_counts, require_current_account
from player_ext.subsonic.client import SubsonicClient
from player_ext.subsonic.errors import SubsonicError
from player_ext.subsonic.publishing import PlaylistPublisher
from player_ext.subsonic.responses import RemotePlaylist, Song, Text, to_text
from player_ext.subsonic.settings import PLAYLIST_SOURCE_PREFIX, SUBSONIC_ID

PAGE_SIZE = 500
MAX_SONGS = 2_000_000
# Checking unlisted songs stops when this many turn out to exist, because the listing was short.
MAX_UNLISTED_SONGS = 20
# How far apart two sources' times for one play may be, in addition to the song's duration.
DUPLICATE_TOLERANCE_SECONDS = 30.0
_MAX_NAME_LENGTH = 1000
# What servers substitute for a missing tag.
_PLACEHOLDER_TAGS = frozenset(
    ["[unknown]", "[unknown artist]", "[unknown album]", "[non-album tracks]", "unknown artist"]
)


class SyncReport(NamedTuple):
    song_count: int
    playlist_count: int
    is_complete: bool  # False if the server has songs that it did not list


class LibrarySync:
    """Each page is committed on its own, so an interrupted sync keeps what it has read."""

    def __init__(self, engine: Engine, client: SubsonicClient) -> None:
        self._engine = engine
        self._client = client
        self._repository = engine.create_subsonic_repository()

    def sync_library(
        self,
        progress: ProgressCallback = ignore_progress,
        get_playing_ids: Callable[[], Collection[str]] = frozenset,
    ) -> SyncReport:
        """The counts of the songs from `get_playing_ids` are left to the play monitor."""
        listed_ids: set[str] = set()
        for page in self._fetch_pages():
            songs = [song for song in page if song.is_music]
            changed_songs = self._convert_changed_songs(songs)
            playing_ids = get_playing_ids()
            with self._engine.write_transaction():
                require_current_account(self._engine, self._client)
                self._repository.save_songs(changed_songs)
                self._save_counts([song for song in songs if song.remote_id not in playing_ids])
            listed_ids.update(song.remote_id for song in songs)
            progress("Reading songs", len(listed_ids), None)
        is_complete = self._remove_deleted_songs(listed_ids, progress)
        self._repository.merge_moved_songs()
        self._repository.update_totals()
        return SyncReport(len(listed_ids), self._sync_playlists(progress), is_complete)

    def save_song(self, song: Song) -> int:
        """Store `song` if it is new or changed, and return its track id."""
        self._repository.save_songs(self._convert_changed_songs([song]))
        return self._repository.get_track_ids([song.remote_id])[song.remote_id]

    def record_play(self, play: Play, duration: float | None) -> None:
        """Store `play` unless it is private, or MPRIS or an import has already reported it."""
        margin = (duration or 0.0) + DUPLICATE_TOLERANCE_SECONDS
        start = play.started_at - margin
        if not self._repository.has_other_play(
            play.track_id, start, play.started_at + DUPLICATE_TOLERANCE_SECONDS, SUBSONIC_ID
        ):
            self._engine.history.add_plays([play])

    def _fetch_pages(self) -> Iterator[list[Song]]:
        seen_ids: set[str] = set()
        offset = 0
        query = ""
        if not (page := self._client.search_songs(query, offset, PAGE_SIZE)):
            query = '""'  # Servers that predate OpenSubsonic's empty query may accept this one.
            page = self._client.search_songs(query, offset, PAGE_SIZE)
        while page:
            new_songs = {song.remote_id: song for song in page if song.remote_id not in seen_ids}
            offset += len(page)
            if not new_songs and len(page) < PAGE_SIZE:
                return  # A song that was added meanwhile has shifted the last page.
            if not new_songs or offset > MAX_SONGS:
                cause = f"lists over {MAX_SONGS:,} songs" if new_songs else "repeats a page"
                raise SubsonicError(f"The Subsonic server at {self._client.url} {cause}.")
            seen_ids.update(new_songs)
            yield list(new_songs.values())
            page = self._client.search_songs(query, offset, PAGE_SIZE)

    def _convert_changed_songs(self, songs: Sequence[Song]) -> list[RemoteSong]:
        stored_digests = self._repository.get_digests(song.remote_id for song in songs)
        changed_songs = []
        for song in songs:
            values = _build_tag_values(song)
            path = to_text(song.path)[-_MAX_NAME_LENGTH:]
            encoded = msgspec.msgpack.encode((values, path, song.duration_seconds))
            digest = hashlib.blake2b(encoded, digest_size=8).digest()
            if digest != stored_digests.get(song.remote_id):
                # Without a title, `parse_tags` infers the tags from the path.
                tags = self._engine.parse_tags(
                    values, path or song.remote_id, song.duration_seconds
                )
                changed_songs.append(RemoteSong(song.remote_id, path, digest, tags, song.counts))
        return changed_songs

    def _save_counts(self, songs: Sequence[Song]) -> None:
        """Store the counts, and log the last play of each song whose count has increased."""
        counts = {song.remote_id: song.counts for song in songs}
        played_ids = self._repository.update_counts(counts)
        if not has_reliable_counts(self._client):
            return
        played_songs = [song for song in songs if song.remote_id in played_ids]
        for song in sorted(played_songs, key=lambda song: song.counts.played_at or 0.0):
            started_at = min(song.counts.played_at or 0.0, time.time())
            play = Play(played_ids[song.remote_id], started_at, source=SUBSONIC_ID)
            self.record_play(play, song.duration_seconds)

    def _remove_deleted_songs(self, listed_ids: set[str], progress: ProgressCallback) -> bool:
        """Remove the unlisted songs that the server confirms as deleted.

        Navidrome answers a failed search with an empty page, so a listing alone proves nothing.
        Return whether the listing was complete.
        """
        unlisted_ids = list(self._repository.get_all_track_ids().keys() - listed_ids)
        if not listed_ids:
            return not unlisted_ids  # The server may be rebuilding its database.
        random.Random().shuffle(unlisted_ids)  # Each sync checks different songs first.
        existing_count = 0
        deleted_ids = []
        try:
            for index, remote_id in enumerate(unlisted_ids):
                progress("Checking unlisted songs", index, len(unlisted_ids))
                if self._client.get_song(remote_id) is None:
                    deleted_ids.append(remote_id)
                elif (existing_count := existing_count + 1) >= MAX_UNLISTED_SONGS:
                    break
        finally:
            with self._engine.write_transaction():
                require_current_account(self._engine, self._client)
                self._repository.remove_songs(deleted_ids)
        return not existing_count

    def _sync_playlists(self, progress: ProgressCallback) -> int:
        """Mirror the server's playlists, and return their number."""
        playlists = self._engine.playlists
        publisher = PlaylistPublisher(self._engine, self._client)
        mirrored_ids = [
            playlist.source.removeprefix(PLAYLIST_SOURCE_PREFIX)
            for playlist in playlists.list_playlists()
            if playlist.source and playlist.source.startswith(PLAYLIST_SOURCE_PREFIX)
        ]
        listed_ids = [playlist.remote_id for playlist in self._client.list_playlists()]
        remote_ids = dict.fromkeys([*listed_ids, *mirrored_ids])
        playlist_count = 0
        for index, remote_id in enumerate(remote_ids):
            progress("Reading playlists", index, len(remote_ids))
            playlist = self._client.get_playlist(remote_id)
            source = PLAYLIST_SOURCE_PREFIX + remote_id
            with self._engine.write_transaction():
                require_current_account(self._engine, self._client)
                # Segue must not learn from its own picks as if the listener had chosen them.
                if playlist and not publisher.is_own_copy(playlist):
                    self._mirror_playlist(source, playlist)
                    playlist_count += 1
                elif remote_id in mirrored_ids:
                    playlists.stop_mirroring(source)
        return playlist_count

    def _mirror_playlist(self, source: str, playlist: RemotePlaylist) -> None:
        songs = playlist.entry or []
        track_ids = self._repository.get_track_ids(song.remote_id for song in songs)
        entries: list[PlaylistEntry] = [
            track_ids.get(song.remote_id) or _build_reference(song) for song in songs
        ]
        owner = to_text(playlist.owner)
        is_own = owner.casefold() in ("", self._client.username.casefold())
        name = to_text(playlist.name).strip()[:_MAX_NAME_LENGTH] or "Untitled"
        self._engine.playlists.mirror_playlist(
            source, name, entries, LOCAL_USER if is_own else owner
        )


def _build_reference(song: Song) -> TrackReference:
    artist, title, album = (
        to_text(tag)[:_MAX_NAME_LENGTH] for tag in (song.artist, song.title, song.album)
    )
    return TrackReference(artist, title, album, duration=song.duration_seconds)


def _build_tag_values(song: Song) -> dict[str, list[str]]:
    """Return the metadata of `song` under the names of Vorbis comments."""
    gain = song.replay_gain
    values: dict[str, list[Text]] = {
        "title": [song.title],
        "artist": [song.artist],
        "artists": [artist.name for artist in song.artists or ()],
        "album": [song.album],
        "albumartist": [song.display_album_artist],
        "genre": [genre.name for genre in song.genres or ()] or [song.genre],
        "date": [song.year],
        "tracknumber": [song.track],
        "discnumber": [song.disc_number],
        "musicbrainz_trackid": [song.music_brainz_id],
        "replaygain_track_gain": [gain.track_gain if gain else None],
        "replaygain_album_gain": [gain.album_gain if gain else None],
    }
    return {
        name: [text for text in map(to_text, items) if text.lower() not in _PLACEHOLDER_TAGS]
        for name, items in values.items()
    }
