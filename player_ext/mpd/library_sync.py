"""Background import of MPD's songs and stored playlists."""

import threading
from collections.abc import Callable, Collection, Iterable
from contextlib import closing, suppress
from typing import ClassVar

import msgspec

from engine.engine import Engine
from engine.library.track_reference import TrackReference
from engine.store.types import Topic, compute_bulk_batch_size
from player_ext.events import ErrorOccurred, ErrorReporter, EventHandler
from player_ext.mpd.connection import MpdAddress, MpdConnection
from player_ext.mpd.mix_publisher import MpdMixPublisher, is_published_mix
from player_ext.mpd.song_listing import ChangeFilter, SongBatch, list_mopidy_songs, list_mpd_songs
from player_ext.mpd.songs import parse_location
from player_ext.remote import CommandRejectedError, PlayerUnavailableError
from player_ext.worker import CoalescingWorker

RETRY_DELAY_SECONDS = 30.0
MOPIDY_VERSION = "mopidy"  # Its database has no version, so it is read after each connection.
PLAYLIST_SOURCE_PREFIX = "mpd:"  # followed by the name of the mirrored playlist


class MpdSyncState(msgspec.Struct, frozen=True):
    """A settings section, so that it is backed up and restored with the songs it describes."""

    STORAGE_KEY: ClassVar[str] = "MpdMirror"

    version: str = ""  # of MPD's database at the last complete import


class LibrarySync:
    """Copies MPD's database into the engine, on a dedicated connection and thread."""

    def __init__(
        self, engine: Engine, on_songs_synced: Callable[[], None], emit_event: EventHandler
    ) -> None:
        self.is_loading = True  # whether the stored songs may be incomplete
        self._engine = engine
        self._errors = ErrorReporter(emit_event)
        self._is_mopidy = False
        self._plays_scanned_files = False
        self._on_songs_synced = on_songs_synced
        self._songs = engine.create_mpd_song_repository()
        self._address: MpdAddress | None = None
        self._is_closed = False
        self._database_changed = threading.Event()
        self._sync_count = 0
        self._song_hashes: set[int] = set()  # of the last complete import by this object
        self._missing_track_ids: frozenset[int] = frozenset()
        self._playable_cache: tuple[object, frozenset[int]] = (None, frozenset())
        self._mix_publisher = MpdMixPublisher(
            engine, lambda: None if self.is_loading else self._address, emit_event
        )
        self._worker = CoalescingWorker(
            "mpd-library",
            self._run_sync,
            lambda error: emit_event(ErrorOccurred(f"Could not read MPD's library. {error}")),
        )

    def request_sync(self, address: MpdAddress, database_changed: bool = False) -> None:
        """Sync the playlists, and the songs if `database_changed` or the version differs."""
        self._address = address
        if database_changed:
            self._database_changed.set()
        self._worker.request_run()

    def suspend_sync(self) -> None:
        """Stop retrying until the next `request_sync`, because MPD is unreachable."""
        self._address = None

    def close(self) -> None:
        self._is_closed = True
        self._mix_publisher.close()
        self._worker.close(timeout_seconds=0.5)

    def mark_missing(self, track_id: int) -> None:
        """Exclude a track that is in MPD's database but not on its disk, until the next import."""
        self._missing_track_ids |= {track_id}

    def get_playable_track_ids(self) -> Collection[int]:
        library_revision = self._engine.get_revisions()[Topic.LIBRARY]
        cache_key = (self._sync_count, self._missing_track_ids, library_revision)
        if cache_key != self._playable_cache[0]:
            track_ids = self._songs.get_all_track_ids()
            if self._is_mopidy:
                file_ids, range_ids = self._engine.tracks.partition_file_ids()
                track_ids -= range_ids
                if self._plays_scanned_files:
                    track_ids |= file_ids
            self._playable_cache = (cache_key, track_ids - self._missing_track_ids)
        return self._playable_cache[1]

    def _run_sync(self) -> float | None:
        if self._address and not self._is_closed:
            try:
                with closing(MpdConnection(self._address)) as connection:
                    self._sync_database(connection)
            except (PlayerUnavailableError, CommandRejectedError) as error:
                # MPD also disconnects if its connection timeout expires while the store is locked.
                if self._address:
                    self._errors.report_error(f"Could not read MPD's library. {error}")
                return RETRY_DELAY_SECONDS
            self._errors.clear_error()
        return None

    def _sync_database(self, connection: MpdConnection) -> None:
        settings = self._engine.settings
        stats = connection.send_command("stats")
        version = f"{stats.get('db_update')} {stats.get('songs')} {stats.get('db_playtime')}"
        self._is_mopidy = connection.is_mopidy
        if self._is_mopidy:
            version = MOPIDY_VERSION
        if self._database_changed.is_set() or version != settings.get_section(MpdSyncState).version:
            self._database_changed.clear()
            self.is_loading = True
            # An import that fails must be repeated, even if the version is the stored one.
            settings.update_section(MpdSyncState, version="")
            song_count = self._import_songs(connection, is_empty=not int(stats.get("songs", 0)))
            if song_count is None:
                return
            # Mopidy opens any `file:` URI, but one with its own library may be on another machine.
            self._plays_scanned_files = not song_count
            settings.update_section(MpdSyncState, version=version)
            self._sync_count += 1
            self._missing_track_ids = frozenset()
        if self.is_loading:
            self.is_loading = False
            self._on_songs_synced()
        self._sync_playlists(connection)
        self._mix_publisher.request_publication()

    def _import_songs(self, connection: MpdConnection, is_empty: bool) -> int | None:
        """Replace the stored songs. Return their count, or None if `close` interrupted it."""
        paths: set[str] = set()
        repository = self._engine.create_mpd_song_repository()
        change_filter = ChangeFilter(self._song_hashes, repository.get_all_paths())
        self._song_hashes = set()  # A failed import may have saved some of the changes.
        batches: Iterable[SongBatch] = ()
        if self._is_mopidy:
            batches = list_mopidy_songs(self._engine, connection)
        elif not is_empty:
            batches = list_mpd_songs(self._engine, connection, change_filter)
        pending = SongBatch({}, {})
        for batch in batches:
            if self._is_closed:
                return None
            pending.tags_by_path.update(batch.tags_by_path)
            pending.aliases.update(batch.aliases)
            if len(pending.tags_by_path) >= compute_bulk_batch_size(len(paths), min_size=1):
                paths.update(repository.save_songs(*pending))
                pending = SongBatch({}, {})
        paths.update(repository.save_songs(*pending))
        paths |= change_filter.unchanged_paths
        repository.retain_songs(paths)
        self._song_hashes = change_filter.hashes
        return len(paths)

    def _sync_playlists(self, connection: MpdConnection) -> None:
        playlists = self._engine.playlists
        try:
            names = [entry["playlist"] for entry in connection.send_command("listplaylists")]
        except CommandRejectedError:  # MPD has no `playlist_directory`.
            return
        for name in names:
            with suppress(CommandRejectedError):  # The playlist was just deleted, or is unreadable.
                locations = connection.send_command("listplaylist", name)
                if is_published_mix(self._engine, name, locations):
                    continue
                paths = list(map(parse_location, locations))
                ids_by_path = self._songs.get_ids_by_path(paths)
                playlists.mirror_playlist(
                    PLAYLIST_SOURCE_PREFIX + name,
                    name,
                    [ids_by_path.get(path) or TrackReference(location=path) for path in paths],
                )
        current_sources = {PLAYLIST_SOURCE_PREFIX + name for name in names}
        for playlist in playlists.list_playlists():
            source = playlist.source or ""
            if source.startswith(PLAYLIST_SOURCE_PREFIX) and source not in current_sources:
                playlists.stop_mirroring(source)
