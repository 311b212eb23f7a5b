"""The facade through which every user interface and player integration calls the engine."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from engine.history.repository import PlayRepository
from engine.library.matching.matcher import TrackMatcher
from engine.library.repository import TrackRepository
from engine.library.track import Tags
from engine.paths import DataPaths
from engine.playlists.repository import PlaylistRepository
from engine.progress import ProgressCallback, ignore_progress
from engine.settings import Settings
from engine.store.database import Store
from engine.store.erasure import resume_erasures
from engine.store.types import RestoreResult, Topic

if TYPE_CHECKING:
    from engine.audio.analyzer import AudioAnalyzer
    from engine.importing.importer import Importer
    from engine.library.mpd_song_repository import MpdSongRepository
    from engine.library.search import LibrarySearch
    from engine.library.subsonic_repository import SubsonicRepository
    from engine.playlists.exporter import PlaylistExporter
    from engine.playlists.order_repository import PlaylistOrderRepository
    from engine.recommend.feedback_repository import FeedbackRepository
    from engine.recommend.insights import InsightsService
    from engine.recommend.mix_service import MixService
    from engine.recommend.rating_repository import RatingRepository
    from engine.recommend.recommender import Recommender
    from engine.recommend.saved_mixes import SavedMixService
    from engine.recommend.service import RecommendationService
    from engine.scanning.library_scanner import LibraryScanner
    from engine.store.backups import BackupService

__all__ = ["Engine", "TrackRepository", "restore_backup", "validate_backup"]


class Engine:
    """Every call may block on disk, and may be made from any thread.

    Expensive modules are imported on first use, so that a command loads only what it needs.
    `store` is for the engine, its tests and benchmarks: `ui` and `player_ext` do not use it.
    """

    def __init__(self, data_directory: Path | None = None) -> None:
        self.paths = DataPaths(data_directory)
        self.store = Store(self.paths.database_path)
        resume_erasures(self.store)
        self.settings = Settings(self.store)
        self.tracks = TrackRepository(self.store)
        self.tracks.upgrade_identities()
        self.matcher = TrackMatcher(self.store)
        self.history = PlayRepository(self.store)
        self.playlists = PlaylistRepository(self.store)

    @cached_property
    def search(self) -> LibrarySearch:
        from engine.library.search import LibrarySearch

        return LibrarySearch(self.store)

    @cached_property
    def scanner(self) -> LibraryScanner:
        from engine.scanning.library_scanner import LibraryScanner

        return LibraryScanner(self.store)

    @cached_property
    def audio(self) -> AudioAnalyzer:
        from engine.audio.analyzer import AudioAnalyzer

        return AudioAnalyzer(self.store, self.paths)

    @cached_property
    def exporter(self) -> PlaylistExporter:
        from engine.playlists.exporter import PlaylistExporter

        return PlaylistExporter(self.store)

    @cached_property
    def importer(self) -> Importer:
        from engine.importing.importer import Importer

        return Importer(self.store)

    @cached_property
    def backups(self) -> BackupService:
        from engine.store.backups import BackupService

        return BackupService(self.store, self.paths)

    @cached_property
    def feedback(self) -> FeedbackRepository:
        from engine.recommend.feedback_repository import FeedbackRepository

        return FeedbackRepository(self.store)

    @cached_property
    def recommender(self) -> Recommender:
        from engine.recommend.recommender import Recommender

        return Recommender(self.store, self.paths)

    @cached_property
    def recommendations(self) -> RecommendationService:
        from engine.recommend.service import RecommendationService

        return RecommendationService(self.store, self.recommender)

    @cached_property
    def ratings(self) -> RatingRepository:
        from engine.recommend.rating_repository import RatingRepository

        return RatingRepository(self.store)

    @cached_property
    def mixes(self) -> MixService:
        from engine.recommend.mix_service import MixService

        return MixService(self.store, self.recommendations)

    @cached_property
    def saved_mixes(self) -> SavedMixService:
        from engine.recommend.saved_mixes import SavedMixService

        return SavedMixService(
            self.store, self.paths, lambda: self.mixes, lambda: self.scanner.list_directories()
        )

    @cached_property
    def playlist_orders(self) -> PlaylistOrderRepository:
        from engine.playlists.order_repository import PlaylistOrderRepository

        return PlaylistOrderRepository(self.store)

    @cached_property
    def insights(self) -> InsightsService:
        from engine.recommend.insights import InsightsService

        return InsightsService(self.history, self.recommender)

    def get_revisions(self) -> dict[Topic, int]:
        """Return the revision of each topic. It increases when any process changes that topic."""
        return self.store.get_revisions()

    @contextmanager
    def read_transaction(self) -> Iterator[None]:
        """Make this thread's calls in the block, which must not write, read one snapshot."""
        with self.store.read_transaction():
            yield

    @contextmanager
    def write_transaction(self, *topics: Topic) -> Iterator[None]:
        """Make this thread's calls in the block atomic, and increment the revisions of `topics`."""
        with self.store.write_transaction(*topics):
            yield

    def create_mpd_song_repository(self) -> MpdSongRepository:
        """Return a new repository. Use one for each synchronization, because it caches files."""
        from engine.library.mpd_song_repository import MpdSongRepository

        return MpdSongRepository(self.store)

    def create_subsonic_repository(self) -> SubsonicRepository:
        """Return a new repository. Use one for each synchronization, because it caches files."""
        from engine.library.subsonic_repository import SubsonicRepository

        return SubsonicRepository(self.store)

    def relink_library(
        self, directories: Sequence[Path], progress: ProgressCallback = ignore_progress
    ) -> list[Path]:
        """Scan `directories` after a restore. Return the music directories still missing."""
        return self.scanner.relink_directories(directories, progress)

    @staticmethod
    def is_supported_tag(name: str) -> bool:
        """Whether `parse_tags` reads the tag `name`, given in any case."""
        from engine.scanning.tag_mapping import FIELD_BY_TAG_NAME

        return name.lower() in FIELD_BY_TAG_NAME

    @staticmethod
    def parse_tags(
        values: Mapping[str, list[str] | str], path: str, duration: float | None
    ) -> Tags:
        """Convert a player's tag `values`, keyed by lower-case name, as a scan would.

        Unknown names are ignored. Without a title, missing tags are inferred from `path`.
        """
        from engine.scanning.tag_mapping import build_tags, extract_fields

        parts = path.split("/")
        tags = build_tags(extract_fields(values, parts[-1]), duration, whole_album=False)
        if tags.title:
            return tags
        from engine.library.path_tags import fill_missing_tags, parse_path_tags

        return fill_missing_tags(tags, parse_path_tags(parts))

    @staticmethod
    def load_square_cover(audio_path: Path, size_pixels: int) -> bytes | None:
        """Return the cover of `audio_path` as RGBA pixels, cropped to a square of `size_pixels`."""
        from engine.library.covers import load_square_cover

        return load_square_cover(audio_path, size_pixels)

    def close(self) -> None:
        self.store.close()


def restore_backup(paths: DataPaths, backup_path: Path, replace: bool = False) -> RestoreResult:
    """Replace the database with `backup_path`. Works even if an `Engine` cannot be opened.

    Raises `WouldReplaceError` if the database contains user data and `replace` is False.
    """
    from engine.store import restore

    return restore.restore_backup(paths, backup_path, replace)


def validate_backup(backup_path: Path) -> None:
    """Raise `SegueError` unless `backup_path` can be restored."""
    from engine.store import restore

    restore.validate_backup(backup_path)
