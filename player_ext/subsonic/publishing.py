"""Writing playlists and mixes to a Subsonic server.

A playlist is modified only if Segue created it, and it still has the name that Segue gave it.
"""

import hashlib
import itertools
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import NamedTuple

import msgspec

from engine.engine import Engine
from engine.errors import BadInputError
from engine.library.types import PublishedPlaylist
from engine.playlists.playlist import Playlist
from player_ext.state_files import ProcessLock
from player_ext.subsonic.account import open_client
from player_ext.subsonic.client import SubsonicClient
from player_ext.subsonic.errors import SubsonicError
from player_ext.subsonic.responses import RemotePlaylist, to_text
from player_ext.subsonic.settings import SUBSONIC_ID, SubsonicSettings

MIX_NAME_PREFIX = "Segue: "
_MIX_KEY_PREFIX = "mix:"


class SaveReport(NamedTuple):
    name: str  # on the server
    saved_count: int
    omitted_count: int  # entries that the server does not have

    @property
    def message(self) -> str:
        total_count = self.saved_count + self.omitted_count
        omission = f" It has only {self.saved_count:,} of the {total_count:,} tracks."
        return f"Saved “{self.name}” to the server.{omission if self.omitted_count else ''}"


class PlaylistPublisher:
    def __init__(self, engine: Engine, client: SubsonicClient) -> None:
        self._engine = engine
        self._client = client
        self._repository = engine.create_subsonic_repository()

    def save_playlist(self, playlist: Playlist, name: str) -> SaveReport:
        """Create or update the server's copy of `playlist`.

        If that would discard an edit made on the server, create another playlist instead.
        """
        song_ids = self._resolve_song_ids(playlist.track_ids)
        if not song_ids:
            raise BadInputError("The Subsonic server has none of this playlist's tracks.")
        is_stored = playlist.id > 0
        key = f"playlist:{playlist.id if is_stored else ''}:{name}"
        published = self._repository.get_published_playlists().get(key)
        remote = self._fetch_own_playlist(published)
        if published and remote:
            current_ids = _get_song_ids(remote)
            is_unedited = _compute_digest(current_ids) == published.digest
            # Two unsaved playlists of one name are unrelated, unless one continues the other.
            if not (is_stored and is_unedited) and song_ids[: len(current_ids)] != current_ids:
                remote = None
        saved_name = self._write_playlist(key, name, remote, song_ids)
        return SaveReport(saved_name, len(song_ids), len(playlist.entries) - len(song_ids))

    def publish_mixes(self, mixes: Mapping[str, Sequence[int]]) -> None:
        """Make the server's mixes equal to `mixes`, which has the track ids by name."""
        lock = ProcessLock(self._engine.paths, SUBSONIC_ID, "mixes")
        if not lock.try_acquire():
            return  # Two processes would each create the same playlist.
        try:
            stale = self._repository.get_published_playlists()
            for name, track_ids in mixes.items():
                if song_ids := self._resolve_song_ids(track_ids):
                    key = _MIX_KEY_PREFIX + name
                    remote = self._fetch_own_playlist(stale.pop(key, None))
                    self._write_playlist(key, MIX_NAME_PREFIX + name, remote, song_ids)
            for key, published in stale.items():
                if key.startswith(_MIX_KEY_PREFIX):
                    if self._fetch_own_playlist(published):
                        self._client.delete_playlist(published.remote_id)
                    self._repository.delete_published_playlist(key)
        finally:
            lock.release_lock()

    def is_own_copy(self, remote: RemotePlaylist) -> bool:
        """Whether `remote` is one of Segue's mixes, or a saved playlist that nobody has edited."""
        return any(
            key.startswith(_MIX_KEY_PREFIX)
            or published.digest == _compute_digest(_get_song_ids(remote))
            for key, published in self._repository.get_published_playlists().items()
            if self._is_published_as(remote, published)
        )

    def _resolve_song_ids(self, track_ids: Sequence[int]) -> list[str]:
        current_ids = self._engine.tracks.resolve_merged_ids(track_ids)
        remote_ids = self._repository.find_remote_copies(current_ids)
        return [remote_ids[track_id] for track_id in current_ids if track_id in remote_ids]

    def _fetch_own_playlist(self, published: PublishedPlaylist | None) -> RemotePlaylist | None:
        if published is None:
            return None
        # Another server may answer an id of the previous one with any error, so list first.
        playlists = self._client.list_playlists()
        if not any(self._is_published_as(playlist, published) for playlist in playlists):
            return None
        return self._client.get_playlist(published.remote_id)

    def _is_published_as(self, remote: RemotePlaylist, published: PublishedPlaylist) -> bool:
        return (
            remote.remote_id == published.remote_id
            and to_text(remote.name) == published.name
            and self._is_owned_by_user(remote)
        )

    def _is_owned_by_user(self, remote: RemotePlaylist) -> bool:
        return to_text(remote.owner).casefold() in ("", self._client.username.casefold())

    def _write_playlist(
        self, key: str, name: str, remote: RemotePlaylist | None, song_ids: list[str]
    ) -> str:
        """Write `song_ids` to `remote`, or to a new playlist if it is None. Return the name."""
        if remote is None:
            remote = self._create_playlist(name)
            # Recorded while it is empty, so that a retry after a failed write reuses it.
            self._record_playlist(key, remote, [])
        if _get_song_ids(remote) != song_ids:
            self._client.replace_playlist_songs(remote.remote_id, song_ids)
        self._record_playlist(key, remote, song_ids)
        return to_text(remote.name)

    def _record_playlist(self, key: str, remote: RemotePlaylist, song_ids: list[str]) -> None:
        published = PublishedPlaylist(
            remote.remote_id, to_text(remote.name), _compute_digest(song_ids)
        )
        self._repository.save_published_playlist(key, published)

    def _create_playlist(self, name: str) -> RemotePlaylist:
        """Create an empty playlist under `name`, or a numbered variant if `name` is in use."""
        existing = self._client.list_playlists()
        used_names = {to_text(playlist.name).casefold() for playlist in existing}
        names = itertools.chain([name], (f"{name} ({number})" for number in itertools.count(2)))
        name = next(each for each in names if each.casefold() not in used_names)
        existing_ids = {playlist.remote_id for playlist in existing}
        created = self._client.create_playlist(name)
        # supysonic does not return the playlist.
        candidates = [created] if created else self._client.list_playlists()
        for playlist in candidates:
            is_match = created or (to_text(playlist.name) == name and not playlist.song_count)
            if is_match and playlist.remote_id not in existing_ids:
                return playlist
        raise SubsonicError(f"The Subsonic server at {self._client.url} did not create a playlist.")


def save_playlist(engine: Engine, playlist: Playlist, name: str) -> SaveReport:
    """Log in to the connected server, and save `playlist` there as `name`."""
    with closing(open_client(engine, engine.settings.get_section(SubsonicSettings))) as client:
        return PlaylistPublisher(engine, client).save_playlist(playlist, name)


def _get_song_ids(playlist: RemotePlaylist) -> list[str]:
    return [song.remote_id for song in playlist.entry or ()]


def _compute_digest(song_ids: Sequence[str]) -> bytes:
    return hashlib.blake2b(msgspec.msgpack.encode(song_ids), digest_size=12).digest()
